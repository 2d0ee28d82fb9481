package releases

import (
	"cmp"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// StillFailing returns the listed rollouts that are broken or crashing on the release, and have been neither left,
// cleared nor healthy since. There is one for each object, in the order of their names.
func StillFailing(record v1alpha1.ReleaseRecord) []v1alpha1.ReleaseRollout {
	failing := slices.DeleteFunc(slices.Clone(record.Rollouts), func(r v1alpha1.ReleaseRollout) bool {
		failed := r.Outcome == v1alpha1.OutcomeBroken || r.Crashing && canCondemn(&r)
		return !failed || r.Left || r.State == string(health.Healthy) || isCleared(record.Cleared, &r)
	})
	// Of an object's several workloads, the one that took the release first stands for all.
	slices.SortFunc(failing, func(a, b v1alpha1.ReleaseRollout) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Generation, b.Generation))
	})
	return slices.CompactFunc(failing, func(a, b v1alpha1.ReleaseRollout) bool { return a.Object == b.Object })
}
