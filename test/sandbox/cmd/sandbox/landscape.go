package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/healthgate/healthgate/test/sandbox"
)

const landscapeHints = `
The landscape is ready. In another terminal, from the checkout:

  export KUBECONFIG="$PWD/.sandbox/kubeconfig-garden" PATH="$PWD/.sandbox/bin:$PATH"
  kubectl healthgate releases
  kubectl get seedreports --all-namespaces
  kubectl get controllerinstallations
  kubectl --kubeconfig .sandbox/kubeconfig-seed-1 get managedresources -n garden
  kubectl --kubeconfig .sandbox/kubeconfig-seed-2 get healthgatepolicy

Shoots go into the garden's namespace %s, and ManagedResources of the class "seed" into any namespace
of a seed. Logs are in .sandbox/logs/%s. Press Ctrl-C to stop.
`

// runLandscape writes each cluster's kubeconfig to the prefix, a dash and its name. The garden's comes last.
func runLandscape(ctx context.Context, programs sandbox.Programs, prefix string) error {
	paths := []string{prefix + "-garden"}
	for _, seed := range sandbox.SeedNames {
		paths = append(paths, prefix+"-"+seed)
	}
	release, err := claim("a landscape", paths...)
	if err != nil {
		return err
	}
	defer release()

	logs := cmp.Or(*name, "landscape")
	l, err := sandbox.StartLandscape(ctx, programs, logs, os.Stdout, sandbox.LandscapeValues{})
	if err != nil {
		return err
	}
	defer l.Stop()
	for i, seed := range l.Seeds {
		if err := publish(seed.Kubeconfig, paths[1+i]); err != nil {
			return err
		}
	}
	if err := publish(l.Garden.Kubeconfig, paths[0]); err != nil {
		return err
	}
	fmt.Printf(landscapeHints, sandbox.DemoNamespace, logs)
	<-ctx.Done()
	return nil
}
