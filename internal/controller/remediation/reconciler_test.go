package remediation

import (
	"fmt"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/remediation"
)

func TestWorkersPauseDuringAnUpgradeAndResumeUnderTheKillSwitch(t *testing.T) {
	const workers = 4
	f := controllertest.New(t)
	status := NewStatus(f.Cache)
	status.addTarget(controllertest.HealthChecks)
	r := &reconciler{f.Server, status, remediation.OpenShift, controllertest.HealthChecks.Version}
	var keys []client.ObjectKey
	for i := range workers {
		keys = append(keys, client.ObjectKey{Namespace: fmt.Sprint("machines-", i)})
		f.Must(f.API.Create(t.Context(), controllertest.HealthCheck(keys[i].Namespace, nil)))
	}
	expect := func(when string, writes, pauses, problems int) {
		t.Helper()
		// Meanwhile, discovery adds a kind, and the policy's reconciler and the metrics collector read the status.
		var others sync.WaitGroup
		others.Go(func() { status.addTarget(controllertest.HealthChecks.GroupVersion().WithKind("Other")) })
		others.Go(func() { status.Paused(t.Context()) })
		others.Go(func() { status.Problems() })
		f.Reconcile(r, keys...)
		others.Wait()

		f.ExpectWrites(when, writes)
		if paused, unlisted := status.Paused(t.Context()); len(paused) != pauses || len(unlisted) > 0 || len(status.Problems()) != problems {
			t.Errorf("%s: want %d pauses and %d problems, got %+v, %q and %q", when, pauses, problems, paused, unlisted, status.Problems())
		}
	}
	expect("without a ClusterVersion", 0, 0, workers)
	if len(status.Changes()) == 0 {
		t.Error("the policy's reconciler is not told")
	}

	f.Must(f.API.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": map[string]any{"name": "version"},
		"status": map[string]any{"history": []any{map[string]any{"state": "Partial"}, map[string]any{"state": "Completed"}}},
	}}))
	expect("when the upgrade begins", workers, workers, 0)
	f.ExpectEvents("RemediationPaused", workers)
	expect("while it goes on", 0, workers, 0)

	f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	expect("under the kill switch", workers, 0, 0)
	f.ExpectEvents("RemediationResumed", workers)
	expect("after that", 0, 0, 0)
}
