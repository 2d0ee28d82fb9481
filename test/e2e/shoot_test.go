package e2e

import (
	"fmt"
	"slices"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

const minorUpgrade = `{"spec":{"kubernetes":{"version":"` + fixture.NextMinor + `"}}}`

func (e env) shoot(failing ...gardencorev1beta1.ConditionType) *gardencorev1beta1.Shoot {
	e.Helper()
	shoot := fixture.Shoot(e.ns, "a")
	e.must(e.Client.Create(e.Context(), shoot))
	e.report(shoot, failing...)
	return shoot
}

// report writes the status that gardenlet would.
func (e env) report(shoot *gardencorev1beta1.Shoot, failing ...gardencorev1beta1.ConditionType) {
	e.Helper()
	patch := client.MergeFrom(shoot.DeepCopy())
	shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, fixture.ShootConditions(failing...)
	e.must(e.Client.Status().Patch(e.Context(), shoot, patch))
}

func setInPool(pool int, path, value string) string {
	return fmt.Sprintf(`[{"op":"add","path":"/spec/provider/workers/%d/%s","value":%s}]`, pool, path, value)
}

func TestAnUnhealthyShootIsUpgradedOnlyAfterItRecovers(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	shoot := e.quietShoot("a")
	e.report(shoot, gardencorev1beta1.ShootEveryNodeReady)

	e.expect(e.patch(shoot, minorUpgrade), "unhealthy-upgrade", "unhealthy-node-roll")
	if event := e.awaitEvent("RolloutDenied"); event.InvolvedObject.Kind != "Shoot" {
		t.Errorf("the Event is about %+v", event.InvolvedObject)
	}

	e.report(shoot)
	e.expectAdmitted(e.patch(shoot, minorUpgrade))
	if stamp := e.stampOn(shoot); stamp.Before != "Healthy" || !slices.Equal(stamp.Brought, []v1alpha1.Release{{Kubernetes: fixture.NextMinor}}) {
		t.Errorf("the stamp is %+v", stamp)
	}
}

func TestANodeRollThatBrokeTheControlPlaneCanBeReverted(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	shoot := e.shoot()
	e.expectAdmitted(e.patch(shoot, setInPool(0, "machine/type", `"small"`)))
	e.report(shoot, gardencorev1beta1.ShootControlPlaneHealthy)

	e.expect(e.patch(shoot, setInPool(1, "machine/type", `"small"`)), "unhealthy-node-roll", "")
	e.expectAdmitted(e.patch(shoot, setInPool(0, "machine/type", `"medium"`)))
	e.expectAdmitted(e.patch(shoot, setInPool(0, "machine/type", `"large"`)))
	e.expect(e.patch(shoot, minorUpgrade), "unhealthy-node-roll unhealthy-upgrade", "")
}

func TestEveryNodeRollLeavesTheAPIServer(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	shoot := e.shoot(gardencorev1beta1.ShootAPIServerAvailable)
	for _, patch := range []string{
		setInPool(1, "machine/type", `"small"`),
		setInPool(1, "machine/image/version", `"2.1.0"`),
		setInPool(1, "volume", `{"size":"50Gi"}`),
		setInPool(1, "kubernetes", `{"kubelet":{"kubeReserved":{"cpu":"1"}}}`),
		`{"spec":{"kubernetes":{"kubelet":{"kubeReserved":{"cpu":"1"}}}}}`,
		// With confineSpecUpdateRollout the generation stays as it is.
		`{"spec":{"maintenance":{"confineSpecUpdateRollout":true},"kubernetes":{"kubelet":{"cpuManagerPolicy":"static"}}}}`,
		// The pools swap places as well.
		`[{"op":"move","from":"/spec/provider/workers/0","path":"/spec/provider/workers/1"},{"op":"add","path":"/spec/provider/workers/1/machine/type","value":"small"}]`,
	} {
		e.expect(e.patch(shoot, patch, client.DryRunAll), "unhealthy-node-roll", "")
	}
}

func TestUpdatesThatStartNoRolloutStayInTheAPIServer(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	shoot, mr := e.shoot(), e.managedResource()
	workerless := fixture.Shoot(e.ns, "workerless")
	workerless.Spec.Provider.Workers, workerless.Spec.Networking, workerless.Spec.CredentialsBindingName = nil, nil, nil
	e.must(e.Client.Create(t.Context(), workerless))
	calls := func() (total int) {
		for _, route := range []string{"/validate/shoots", "/mutate/shoots", "/validate/managedresources", "/mutate/managedresources"} {
			total += e.calls(route)
		}
		return total
	}
	before := calls()

	e.patch(shoot, `{"metadata":{"labels":{"a":"b"}}}`)
	e.patch(shoot, `{"spec":{"purpose":"testing"}}`)
	e.patch(shoot, setInPool(0, "maximum", "9"))
	e.patch(workerless, `{"spec":{"purpose":"testing"}}`)
	e.patch(mr, `{"metadata":{"labels":{"a":"b"}}}`)
	e.patch(mr, `{"spec":{"keepObjects":true}}`)
	e.patch(mr, `{"metadata":{"annotations":{"resources.gardener.cloud/ignore":"true"}},"spec":{"secretRefs":[]}}`)
	e.patch(mr, `{"metadata":{"finalizers":["example.com/hold"],"annotations":null}}`)
	e.must(e.Client.Delete(t.Context(), mr))
	e.patch(mr, pointTo("gone"))
	if after := calls(); after != before {
		t.Errorf("%d requests reached healthgate", after-before)
	}

	e.patch(workerless, minorUpgrade)
	if after := calls(); after != before+1 {
		t.Errorf("a clean upgrade made %d requests instead of 1", after-before)
	}
}
