// Command sandbox runs the sandbox in the foreground until it is interrupted.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	kubeconfigFlag = flag.String("write-kubeconfig", "", "Where to write the kubeconfig (default .sandbox/kubeconfig)")
	name           = flag.String("name", "sandbox", "Name of the folder in .sandbox/logs")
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

ManagedResources without a class in the namespace %s go to the shoot, whose kubeconfig is
.sandbox/kubeconfig-shoot. Logs are in .sandbox/logs/sandbox. Press Ctrl-C to stop.
`, sandbox.ShootNamespace)
	<-ctx.Done()
	return nil
}

// publish copies a file so that it appears whole.
func publish(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to+".new", content, 0o600), os.Rename(to+".new", to))
}
