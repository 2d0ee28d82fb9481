package managedresource

import (
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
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
