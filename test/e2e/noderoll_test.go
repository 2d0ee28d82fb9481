package e2e

import (
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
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
