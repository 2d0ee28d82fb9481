package conditions

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/guard/shoot"
)

func TestWorkersWriteEachShootOnce(t *testing.T) { synctest.Test(t, workersWriteEachShootOnce) }

func workersWriteEachShootOnce(t *testing.T) {
	const workers = 16
	statuses := []gardencorev1beta1.ConditionStatus{gardencorev1beta1.ConditionTrue, gardencorev1beta1.ConditionFalse}
	f := controllertest.New(t)
	r := &reconciler{Server: f.Server, kind: &shoot.Kind.Observed, limiter: f.Load.NewLimiter()}
	var keys []client.ObjectKey
	for i := range workers {
		obj := controllertest.Shoot(fmt.Sprint("garden-", i), statuses[i%2])
		f.Must(f.API.Create(t.Context(), obj))
		keys = append(keys, client.ObjectKeyFromObject(obj))
	}

	f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	f.Reconcile(r, keys...)
	f.ExpectWrites("under the kill switch", 0)

	f.SetPolicy(v1alpha1.PolicySpec{})
	f.Reconcile(r, keys...)
	f.ExpectWrites("at first", 0)
	time.Sleep(shortWait)
	f.Reconcile(r, keys...)
	f.ExpectWrites("after the wait", workers)
	for i, key := range keys {
		var stored gardencorev1beta1.Shoot
		f.Must(f.API.Get(t.Context(), key, &stored))
		allowed, state := health.FindCondition(stored.Status.Constraints, v1alpha1.ConstraintUpgradeAllowed), stored.Annotations[v1alpha1.AnnotationHealth]
		if allowed.Status != statuses[i%2] || state != []string{"healthy", "unhealthy"}[i%2] {
			t.Errorf("%s is %q, and has the constraint %+v", key, state, allowed)
		}
	}

	r.Cluster.Reader = noReads{t: t}
	f.Reconcile(r, append(keys, client.ObjectKey{Namespace: "garden-0", Name: "gone"})...)
	f.ExpectWrites("at rest", 0)
}

// noReads stands for the API server while the cache must suffice.
type noReads struct {
	client.Reader
	t *testing.T
}

func (r noReads) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	r.t.Errorf("%T %s is read from the API server", into, key)
	return nil
}
