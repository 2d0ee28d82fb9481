package e2e

import (
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func TestWhatMayReplaceNodesLeavesTheAPIServer(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	const rule, nodeLocalDNS = "unhealthy-node-roll", `{"spec":{"systemComponents":{"nodeLocalDNS":{"enabled":true}}}}`
	shoot := e.shoot(gardencorev1beta1.ShootAPIServerAvailable)
	e.must(e.Client.Status().Patch(t.Context(), shoot, client.RawPatch(patchType(""), []byte(`{"status":{"lastOperation":{"type":"Reconcile","state":"Succeeded"}}}`))))
	try := func(patch string) *outcome { return e.patch(shoot.DeepCopy(), patch, client.DryRunAll) }

	e.expect(try(setInPool(0, "name", `"main"`)), rule, "")
	e.expect(try(setInPool(0, "providerConfig", `{"apiVersion":"demo.example/v1","kind":"WorkerConfig","iops":2}`)), "", rule)
	e.expect(try(`{"metadata":{"annotations":{"gardener.cloud/operation":"rotate-ca-start"}}}`), "", rule)
	e.expectAdmitted(try(nodeLocalDNS))

	e.expectAdmitted(e.patch(shoot, `{"spec":{"kubernetes":{"kubeProxy":{"mode":"IPVS"}}}}`))
	e.expect(try(nodeLocalDNS), rule, "")

	before := e.calls("/mutate/shoots")
	if try(`{"metadata":{"annotations":{"gardener.cloud/operation":"rotate-observability-credentials"}}}`); e.calls("/mutate/shoots") != before {
		t.Error("an operation that replaces no node has reached healthgate")
	}
}

func TestAHeldNodeRollEndsAlthoughEachPardonResetsTheCondition(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	shoot := e.shoot()
	report := func(status gardencorev1beta1.ConditionStatus, ago time.Duration) {
		t.Helper()
		e.must(e.Client.Get(t.Context(), client.ObjectKeyFromObject(shoot), shoot))
		patch, c := client.MergeFrom(shoot.DeepCopy()), &shoot.Status.Conditions[0]
		c.Status, c.Reason, c.LastTransitionTime = status, "APIServerDown", metav1.NewTime(time.Now().Add(-ago))
		e.must(e.Client.Status().Patch(t.Context(), shoot, patch))
	}
	roll := func() *outcome {
		return e.patch(shoot.DeepCopy(), setInPool(0, "machine/image/version", `"2.1.0"`), client.DryRunAll)
	}

	report(gardencorev1beta1.ConditionFalse, 7*time.Hour)
	report(gardencorev1beta1.ConditionProgressing, time.Hour)
	report(gardencorev1beta1.ConditionFalse, 50*time.Minute)
	o := roll()
	e.expect(o, "", "unhealthy-node-roll")
	e.expectText(o.text(), "unhealthy for 7h, which is longer than maxHold")

	report(gardencorev1beta1.ConditionTrue, 40*time.Minute)
	report(gardencorev1beta1.ConditionFalse, 30*time.Minute)
	e.expect(roll(), "unhealthy-node-roll", "")
}
