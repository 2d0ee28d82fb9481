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

To see what an upgrade of the Shoot "a" would break, give its cluster a budget that allows no eviction:

  kubectl --kubeconfig .sandbox/kubeconfig-shoot create deployment web --image=registry.example/web:1 --replicas=2
  kubectl --kubeconfig .sandbox/kubeconfig-shoot create pdb web --selector=app=web --min-available=2
  kubectl healthgate status shoots -n %[1]s   # within half a minute

Shoots go into the garden's namespace %[1]s, and ManagedResources of the class "seed" into any namespace
of a seed. Logs are in .sandbox/logs/%[2]s. Press Ctrl-C to stop.
`

// quickPreflight lets a person see a finding come and go without a wait. The seeds take it from the garden.
const quickPreflight = "policy: {preflight: {enabled: true, period: 10s}}"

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
	l, err := sandbox.StartLandscape(ctx, programs, logs, os.Stdout, sandbox.LandscapeValues{Garden: quickPreflight})
	if err != nil {
		return err
	}
	defer l.Stop()
	fmt.Println("Starting a shoot on", sandbox.SeedNames[0])
	if _, err := l.AddShoot(ctx); err != nil {
		return err
	}
	if err := publish(l.Seeds[0].Shoot.Kubeconfig, prefix+"-shoot"); err != nil {
		return err
	}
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
