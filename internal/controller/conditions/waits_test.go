package conditions

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/guard/shoot"
)

// reported returns a ManagedResource of generation 2 as the resource manager has left it.
func reported(observed int64, applied gardencorev1beta1.ConditionStatus, reason, healthReason string) client.Object {
	mr := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "a", Generation: 2}}
	if mr.Status.ObservedGeneration = observed; applied != "" {
		mr.Status.Conditions = []gardencorev1beta1.Condition{
			{Type: resourcesv1alpha1.ResourcesApplied, Status: applied, Reason: reason},
			{Type: resourcesv1alpha1.ResourcesHealthy, Status: gardencorev1beta1.ConditionUnknown, Reason: healthReason},
		}
	}
	return mr
}

func TestAWriteWaitsForTheObjectsController(t *testing.T) {
	const pending = resourcesv1alpha1.ConditionChecksPending
	touch := func(obj client.Object) { obj.SetLabels(map[string]string{"at": fmt.Sprint(time.Now().Unix())}) }
	changeSpec := func(obj client.Object) { obj.SetGeneration(obj.GetGeneration() + 1) }
	updatedShoot := controllertest.Shoot("a", gardencorev1beta1.ConditionTrue)
	changeSpec(updatedShoot)
	settled := reported(2, "True", "ApplySucceeded", "Checked").(*resourcesv1alpha1.ManagedResource)
	settled.Status.Conditions[1].Status = "True"
	settled.Status.Conditions = append(settled.Status.Conditions, gardencorev1beta1.Condition{Type: resourcesv1alpha1.ResourcesProgressing, Status: "False"})

	for name, c := range map[string]struct {
		obj client.Object
		// change is made twice a second, for the time changing.
		change   func(client.Object)
		changing time.Duration
		want     time.Duration
	}{
		"applied and checked":     {obj: reported(2, "True", "ApplySucceeded", "Checked"), want: time.Second / 2},
		"known to be healthy":     {obj: settled},
		"not decoded":             {obj: reported(2, "False", "DecodingFailed", pending), want: time.Second / 2},
		"not taken up":            {obj: reported(0, "", "", ""), want: 3 * time.Second},
		"a new spec":              {obj: reported(1, "True", "ApplySucceeded", "Checked"), want: time.Minute},
		"being applied":           {obj: reported(2, "Progressing", "ApplyProgressing", pending), want: time.Minute},
		"being checked":           {obj: reported(2, "True", "ApplySucceeded", pending), want: time.Minute},
		"perhaps being retried":   {obj: reported(1, "False", "ApplyFailed", pending), want: time.Minute},
		"between two retries":     {reported(1, "False", "ApplyFailed", pending), touch, 2 * time.Second, 5 * time.Second},
		"reverted while it fails": {reported(1, "False", "ApplyFailed", pending), changeSpec, 2 * time.Second, 62 * time.Second},
		"never quiet":             {reported(2, "Progressing", "ApplyFailed", pending), touch, time.Hour, 5 * time.Minute},
		"a Shoot with a new spec": {obj: updatedShoot, want: 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, key, start := controllertest.New(t, c.obj), client.ObjectKeyFromObject(c.obj), time.Now()
				r := &reconciler{Server: f.Server, kind: kindOf(c.obj), limiter: f.Load.NewLimiter()}
				for {
					result, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: key})
					f.Must(err)
					if f.Must(f.API.Get(t.Context(), key, c.obj)); c.obj.GetAnnotations()[v1alpha1.AnnotationHealth] != "" || time.Since(start) > c.want {
						break
					}
					if time.Since(start) >= c.changing {
						time.Sleep(result.RequeueAfter)
						continue
					}
					time.Sleep(time.Second / 2)
					c.change(c.obj)
					f.Must(f.API.Update(t.Context(), c.obj))
				}
				if waited := time.Since(start); waited != c.want || len(r.waits.entries) > 0 {
					t.Errorf("want a write after %s, got to %s with %d waits left", c.want, waited, len(r.waits.entries))
				}
			})
		})
	}
}

func kindOf(obj client.Object) *guard.Observed {
	if _, isShoot := obj.(*gardencorev1beta1.Shoot); isShoot {
		return &shoot.Kind.Observed
	}
	return &managedresource.Kind.Observed
}

func TestADeletedObjectLeavesNoWait(t *testing.T) {
	mr := reported(1, "True", "ApplySucceeded", "Checked")
	f, key := controllertest.New(t, mr), client.ObjectKeyFromObject(mr)
	r := &reconciler{Server: f.Server, kind: kindOf(mr), limiter: f.Load.NewLimiter()}
	f.Reconcile(r, key)
	waiting := len(r.waits.entries)
	f.Must(f.API.Delete(t.Context(), mr))
	if f.Reconcile(r, key); waiting != 1 || len(r.waits.entries) != 0 {
		t.Errorf("the waits went from %d to %d", waiting, len(r.waits.entries))
	}
}
