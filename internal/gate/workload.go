package gate

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

// hasHealth reports whether an object of a payload counts towards the ManagedResource's health.
func (g *Gate) hasHealth(obj *unstructured.Unstructured) bool {
	return g.isWorkload(obj.GroupVersionKind()) && judged(obj) && !resourcemanager.SkipsHealthCheck(obj)
}

// isWorkload reports whether the kind runs pods, or the policy tells its health.
func (g *Gate) isWorkload(gvk schema.GroupVersionKind) bool {
	return RunsPods(gvk.GroupKind()) || g.Policy.HasCustomHealth(gvk)
}

// RunsPods reports whether the kind is a workload under every policy.
func RunsPods(kind schema.GroupKind) bool { return podSpecPaths[kind] != nil }

// AssessWorkload is the policy's assessment, unless the live object has opted out.
func (g *Gate) AssessWorkload(live *unstructured.Unstructured, now time.Time) health.Status {
	if resourcemanager.SkipsHealthCheck(live) {
		return health.Status{State: health.Suspended, Reason: "Skipped", Message: "has opted out of health checks"}
	}
	return g.Policy.Assess(live, now)
}

// illWorkloads returns those that are unhealthy, and those that could not be read.
func (u *payloadUpdate) illWorkloads(ctx context.Context) (unhealthy, unread []workload) {
	for _, w := range u.workloads(ctx) {
		switch {
		case w.err != nil:
			unread = append(unread, w)
		case w.State == health.Unhealthy:
			unhealthy = append(unhealthy, w)
		}
	}
	return unhealthy, unread
}

// workloads reads those that have not opted out of health checks, once.
func (u *payloadUpdate) workloads(ctx context.Context) []workload {
	if u.assessed != nil {
		return u.assessed
	}
	workloads := []workload{}
	for _, obj := range u.before.Objects {
		if u.hasHealth(obj.Unstructured) && u.before.Find(obj.Ref()) == obj {
			workloads = append(workloads, workload{Object: obj})
		}
	}
	each(workloads, func(i int, w workload) {
		switch live, err := u.live(ctx, w.Ref()); {
		case err != nil:
			w.State, w.err = health.Unknown, err
		case live == nil:
			w.State, w.Message = health.Unhealthy, "it is missing"
		default:
			w.Status = u.AssessWorkload(live, u.Now)
		}
		if w.State == health.Unhealthy && w.Since.IsZero() {
			w.Since = u.reportedIllSince()
		}
		workloads[i] = w
	})
	u.assessed = workloads
	return workloads
}

// reportedIllSince returns when the ManagedResource's own conditions first reported ill health, or zero.
func (u *payloadUpdate) reportedIllSince() time.Time {
	return firstFalse([]gardencorev1beta1.Condition{u.condition(v1alpha1.ConditionWorkloadsHealthy), u.condition(resourcesv1alpha1.ResourcesHealthy)})
}

// illSince returns when the ManagedResource's present ill health began, or zero.
func (u *payloadUpdate) illSince(ctx context.Context) time.Time {
	times := []time.Time{u.reportedIllSince()}
	for _, w := range u.workloads(ctx) {
		if w.State == health.Unhealthy {
			times = append(times, w.Since)
		}
	}
	for _, result := range u.checkResults(ctx) {
		times = append(times, u.falseSince(result))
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
		if name := key(obj.Ref()); u.isWorkload(obj.GroupVersionKind()) && (u.relabels() || changed[name] ||
			slices.ContainsFunc(references(obj), func(ref managedresources.Ref) bool { return changed[key(ref)] })) {
			touched = append(touched, name)
		}
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}
