//go:build long

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

func TestTheGardensHealthgateCleansUpWhenTheExtensionIsRemovedAndOnlyThen(t *testing.T) {
	l := startLandscapeWith(t, sandbox.LandscapeValues{Garden: quickRemoval + "\npolicy: {mode: warn}", Seeds: quickRemoval})
	e := l.garden
	e.expectText(e.kubectl(0, "", "get", "healthgatepolicy/default"), "warn")
	shoot := e.quietShoot("a")
	e.finishOperation(shoot)
	e.awaitUpgradeAllowed(shoot, "True")
	hasTraces := func() bool {
		stored := e.kubectl(0, "", "get", "shoot/a", "-o=json")
		return strings.Contains(stored, v1alpha1.ConstraintUpgradeAllowed) || strings.Contains(stored, "healthgate.dev/")
	}

	if e.must(e.Healthgate.Stop()); !hasTraces() {
		t.Error("a restart was taken for a removal")
	}
	e.must(e.AddHealthgate(t.Context()))

	e.must(l.Remove(t.Context()))
	if e.must(e.Healthgate.Stop()); hasTraces() {
		t.Error("the Shoot has not been cleaned")
	}
	for _, cluster := range append(l.seeds, env{Sandbox: l.Garden.Runtime}.in(t)) {
		cluster.expectNothingInstalled()
	}
	e.expectText(e.kubectl(1, "", "get", "clusterrole/healthgate"), "NotFound")
	e.expectText(e.kubectl(1, "", "get", "validatingwebhookconfiguration/healthgate"), "NotFound")
}

func TestADeadExtensionThatFailsClosedCanBeRemoved(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	e.must(e.InstallExtension(t.Context(), quickRemoval, "failClosed: true"))
	e.must(e.AddHealthgate(t.Context()))
	e.Healthgate.Kill()
	e.expectFailsClosed()
	e.must(e.RemoveExtension(t.Context()))
	e.expectNothingInstalled()
}

func TestGardenerInstallsAndRemovesALandscapesHealthgates(t *testing.T) {
	l := startLandscapeWith(t, sandbox.LandscapeValues{Garden: "replicas: 3", Seeds: "replicas: 4"})
	replicas := func(e env) string {
		deployment, err := e.HealthgateDeployment(t.Context())
		e.must(err)
		return fmt.Sprint(*deployment.Spec.Replicas, " ")
	}
	l.garden.expectText(replicas(l.garden)+replicas(l.seeds[0])+replicas(l.seeds[1]), "3 4 4")
	l.garden.must(l.Install(t.Context(), sandbox.LandscapeValues{Garden: "replicas: 5\n" + quickRemoval, Seeds: "replicas: 1\n" + quickRemoval}))
	l.garden.expectText(replicas(l.garden)+replicas(l.seeds[0])+replicas(l.seeds[1]), "5 1 1")
	for _, seed := range l.seeds {
		l.garden.kubectl(0, "", "wait", "controllerinstallation/"+seed.ExtensionResource().Name, "--for=condition=Healthy")
	}

	l.garden.must(l.Remove(t.Context()))
	for _, e := range append(l.seeds, l.garden) {
		e.expectText(e.kubectl(1, "", "get", "namespace", e.HealthgateNamespace), "NotFound")
		e.eventually(func() error {
			if left := e.kubectl(0, "", "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o=name"); left != "" {
				return fmt.Errorf("left behind: %s", left)
			}
			return nil
		})
		if running := e.Replicas(); len(running) > 0 {
			t.Errorf("%d servers of %s still run", len(running), e.HealthgateNamespace)
		}
	}
}
