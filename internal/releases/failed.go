package releases

import (
	"cmp"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// IsFailing reports whether a cluster was on the release and failing when it was last seen, whatever the cause.
func IsFailing(r v1alpha1.ReleaseRollout) bool {
	return !r.Left && r.State != string(health.Healthy) && (IsBrokenOrCrashing(r) || r.State == string(health.Unhealthy))
}

// IsBrokenOrCrashing reports whether a rollout's failure points at the release.
func IsBrokenOrCrashing(r v1alpha1.ReleaseRollout) bool {
	return r.Outcome == v1alpha1.OutcomeBroken || r.Crashing
}

// StillFailing returns the listed rollouts that are failing, but for those that are cleared or put down to another
// release. There is one for each object, in the order of their names.
func StillFailing(record v1alpha1.ReleaseRecord) []v1alpha1.ReleaseRollout {
	failing := slices.DeleteFunc(slices.Clone(record.Rollouts), func(r v1alpha1.ReleaseRollout) bool {
		acquitted := r.Outcome == v1alpha1.OutcomeNone && !hasFailed(&r)
		return !IsFailing(r) || acquitted || isCleared(record.Cleared, &r)
	})
	// Of an object's several workloads, the first to have taken the release and broken on it stands for all.
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(failing, func(a, b v1alpha1.ReleaseRollout) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(rank[IsBrokenOrCrashing(a)], rank[IsBrokenOrCrashing(b)]), cmp.Compare(a.Generation, b.Generation))
	})
	return slices.CompactFunc(failing, func(a, b v1alpha1.ReleaseRollout) bool { return a.Object == b.Object })
}
