package gate

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// workload is a workload of the stored payload, with its live health.
type workload struct {
	*managedresources.Object
	health.Status
	// err is why the state is Unknown, if the read failed.
	err error
}

// workloads reads those that have not opted out of health checks.
func (u *payloadUpdate) workloads(ctx context.Context) []workload {
	var workloads []workload
	for _, obj := range u.before.Objects {
		if isWorkload(obj) && judged(obj) && !resourcemanager.SkipsHealthCheck(obj) && u.before.Find(obj.Ref()) == obj {
			workloads = append(workloads, workload{Object: obj})
		}
	}
	each(workloads, func(i int, w workload) {
		switch live, err := u.live(ctx, w.Ref()); {
		case err != nil:
			w.State, w.err = health.Unknown, err
		case live == nil:
			w.State, w.Message = health.Unhealthy, "it is missing"
		case resourcemanager.SkipsHealthCheck(live):
			w.State = health.Suspended
		default:
			w.Status = health.Of(live, u.Now)
		}
		if w.State == health.Unhealthy && w.Since.IsZero() {
			w.Since = u.reportedIllSince()
		}
		workloads[i] = w
	})
	return workloads
}

// reportedIllSince returns when the ManagedResource's own conditions first reported ill health, or zero.
func (u *payloadUpdate) reportedIllSince() time.Time {
	var times []time.Time
	for _, typ := range []gardencorev1beta1.ConditionType{v1alpha1.ConditionWorkloadsHealthy, resourcesv1alpha1.ResourcesHealthy} {
		if c := u.condition(typ); c.Status == gardencorev1beta1.ConditionFalse {
			times = append(times, c.LastTransitionTime.Time)
		}
	}
	return earliest(times)
}

// illSince returns when the ManagedResource's present ill health began, or zero.
func (u *payloadUpdate) illSince(ctx context.Context) time.Time {
	times := []time.Time{u.reportedIllSince()}
	for _, w := range u.workloads(ctx) {
		if w.State == health.Unhealthy {
			times = append(times, w.Since)
		}
	}
	return earliest(times)
}

func earliest(times []time.Time) time.Time {
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// touchedWorkloads returns the keys of the workloads that the update adds, changes or removes, or of which it does
// so to something that their pods reference.
func (u *payloadUpdate) touchedWorkloads() []string {
	changed := map[string]bool{}
	for _, change := range u.changes {
		changed[key(change.Ref())] = true
	}
	var touched []string
	for _, obj := range slices.Concat(u.before.Objects, u.after.Objects) {
		if name := key(obj.Ref()); isWorkload(obj) && (u.relabels() || changed[name] ||
			slices.ContainsFunc(references(obj), func(ref managedresources.Ref) bool { return changed[key(ref)] })) {
			touched = append(touched, name)
		}
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}
