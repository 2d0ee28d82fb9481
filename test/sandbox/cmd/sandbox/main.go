// Command sandbox runs the sandbox in the foreground until it is interrupted.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-logr/logr"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/gardenlet"
	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	kubeconfigFlag = flag.String("write-kubeconfig", "", "Where to write the kubeconfig (default .sandbox/kubeconfig)")
	name           = flag.String("name", "sandbox", "Name of the folder in .sandbox/logs")
	withGardenlet  = flag.Bool("gardenlet", os.Getenv("GARDENLET") == "true", "Run the stand-in for gardenlet, as GARDENLET=true does")
)

func main() {
	flag.Parse()
	sandbox.Main(run)
}

func run(ctx context.Context, programs sandbox.Programs) error {
	kubeconfig := cmp.Or(*kubeconfigFlag, filepath.Join(programs.Root, ".sandbox", "kubeconfig"))
	lock, err := os.Create(kubeconfig + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return errors.New("a sandbox is already running in this checkout")
	}
	// The file is the sign that all is ready, so none may be there before or after.
	if err := os.RemoveAll(kubeconfig); err != nil {
		return err
	}
	defer os.Remove(kubeconfig)

	s, err := sandbox.Start(ctx, programs, *name, os.Stdout, sandbox.Everything...)
	if err != nil {
		return err
	}
	defer s.Stop()

	defer os.Remove(kubeconfig + "-shoot")
	if err := errors.Join(publish(s.Shoot.Kubeconfig, kubeconfig+"-shoot"), publish(s.Kubeconfig, kubeconfig)); err != nil {
		return err
	}
	fmt.Printf(`
The sandbox is ready. In another terminal, from the checkout:

  export KUBECONFIG="$PWD/.sandbox/kubeconfig" PATH="$PWD/.sandbox/bin:$PATH"
  kubectl get healthgatepolicy

Shoots go into the namespace %s; docs/testing.md has one to start from.
ManagedResources without a class in the namespace %s go to the shoot, whose kubeconfig is
.sandbox/kubeconfig-shoot. Logs are in .sandbox/logs/sandbox. Press Ctrl-C to stop.
`, sandbox.DemoNamespace, sandbox.ShootNamespace)
	if *withGardenlet {
		return runGardenlet(ctx, s)
	}
	<-ctx.Done()
	return nil
}

// runGardenlet gives each Shoot a control plane of two Deployments, one of which follows its Kubernetes version.
func runGardenlet(ctx context.Context, s *sandbox.Sandbox) error {
	log, err := os.Create(s.LogFile("gardenlet"))
	if err != nil {
		return err
	}
	defer log.Close()
	return gardenlet.Run(ctx, s.Config, gardenlet.Options{
		Log:        logr.FromSlogHandler(slog.NewTextHandler(log, nil)),
		CarePeriod: 5 * time.Second,
		ControlPlane: func(ctx context.Context, o gardenlet.Operation) error {
			return o.Deploy(ctx, "control-plane",
				fixture.Deployment(o.Namespace, "cloud-controller", o.Shoot.Spec.Kubernetes.Version), fixture.Deployment(o.Namespace, "snapshots", "1"))
		},
	})
}

// publish copies a file so that it appears whole.
func publish(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to+".new", content, 0o600), os.Rename(to+".new", to))
}
