// Command sandbox runs the sandbox, or a landscape, in the foreground until it is interrupted.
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
	"time"

	"github.com/go-logr/logr"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/gardenlet"
	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	kubeconfigFlag = flag.String("write-kubeconfig", "", "Where to write the kubeconfig (default .sandbox/kubeconfig)")
	name           = flag.String("name", "", "Name of the folder in .sandbox/logs (default sandbox, or landscape)")
	asLandscape    = flag.Bool("landscape", false, "Run a garden, two seeds and a shoot, whose kubeconfigs end in -garden, -seed-1, -seed-2 and -shoot")
	withGardenlet  = flag.Bool("gardenlet", os.Getenv("GARDENLET") == "true", "Run the stand-in for gardenlet, as GARDENLET=true does")
)

func main() {
	flag.Parse()
	sandbox.Main(run)
}

func run(ctx context.Context, programs sandbox.Programs) error {
	kubeconfig := cmp.Or(*kubeconfigFlag, filepath.Join(programs.Root, ".sandbox", "kubeconfig"))
	// Both write the shoot's kubeconfig, so they cannot run side by side.
	release, err := claim("a sandbox or a landscape", kubeconfig, kubeconfig+"-shoot")
	if err != nil {
		return err
	}
	defer release()
	if *asLandscape {
		return runLandscape(ctx, programs, kubeconfig)
	}

	s, err := sandbox.Start(ctx, programs, cmp.Or(*name, "sandbox"), os.Stdout, sandbox.Everything...)
	if err != nil {
		return err
	}
	defer s.Stop()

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
