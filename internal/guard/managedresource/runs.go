package managedresource

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/managedresources"
)

// runOf returns the name that a chart gives a Job or Pod which is renamed for each revision, or nothing.
func runOf(obj *managedresources.Object) string {
	if obj == nil || !podspec.RunsOnce(obj.Ref().GroupKind()) {
		return ""
	}
	return obj.GetAnnotations()[v1alpha1.AnnotationRunOf]
}

// pairRuns joins the removal of such a Job with the addition of its successor. Otherwise every upgrade would bring the
// Job's image anew, and one that was blamed along with a bad release would hold the fix.
func pairRuns(changes []managedresources.Change) []managedresources.Change {
	chartsRef := func(obj *managedresources.Object) managedresources.Ref {
		ref := obj.Ref()
		ref.Name = runOf(obj)
		return ref
	}
	removed := map[managedresources.Ref]*managedresources.Object{}
	for _, change := range changes {
		if change.New == nil && runOf(change.Old) != "" {
			removed[chartsRef(change.Old)] = change.Old
		}
	}
	if len(removed) == 0 {
		return changes
	}
	paired, succeeded := slices.Clone(changes), map[*managedresources.Object]bool{}
	for i, change := range paired {
		if change.Old == nil && runOf(change.New) != "" {
			paired[i].Old = removed[chartsRef(change.New)]
			succeeded[paired[i].Old] = true
		}
	}
	return slices.DeleteFunc(paired, func(change managedresources.Change) bool { return change.New == nil && succeeded[change.Old] })
}

// withoutRoutineRuns returns the update's changes, less the Jobs and Pods that have succeeded and are only removed or run
// again as they were. Each revision of a chart does that, so it is no sign of a repair.
func withoutRoutineRuns(ctx context.Context, u *update) []managedresources.Change {
	routine := map[*managedresources.Object]bool{}
	for _, change := range pairRuns(u.Changes) {
		if runOf(change.Old) == "" || change.New != nil && !runsSamePods(change.Old, change.New) {
			continue
		}
		// One that cannot be read may have failed.
		if live, _ := u.Live(ctx, change.Old.Ref()); live != nil && health.Of(live, u.Now).State == health.Healthy {
			routine[change.Old], routine[change.New] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(u.Changes), func(change managedresources.Change) bool { return routine[cmp.Or(change.Old, change.New)] })
}

func runsSamePods(a, b *managedresources.Object) bool {
	_, specOfA := podspec.Template(a.Unstructured)
	_, specOfB := podspec.Template(b.Unstructured)
	return reflect.DeepEqual(specOfA, specOfB) && maps.Equal(podspec.Labels(a.Unstructured), podspec.Labels(b.Unstructured)) &&
		maps.Equal(podspec.Annotations(a.Unstructured), podspec.Annotations(b.Unstructured))
}
