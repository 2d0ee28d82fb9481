package releases

import (
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/history"
)

// RanBefore returns the images that a stamp's object has left for this one, the latest first. workload is Kind/name, or
// empty for a Shoot. A stamp does not say which container had which image, so those of the same repository count. Others
// do only if there are none and this stamp has brought the image, or they may be another container's.
func RanBefore(stamp v1alpha1.Rollout, workload, image string) []string {
	isHere := func(r v1alpha1.Release) bool { return r.Image != "" && (workload == "" || WorkloadOf(r) == workload) }
	var same, others []string
	for _, left := range stamp.Left {
		switch {
		case image == "", left.Image == image, !isHere(left):
		case slices.Contains(same, left.Image), slices.Contains(others, left.Image):
		case history.Repository(left.Image) == history.Repository(image):
			same = append(same, left.Image)
		default:
			others = append(others, left.Image)
		}
	}
	if len(same) == 0 && slices.ContainsFunc(stamp.Brought, func(r v1alpha1.Release) bool { return isHere(r) && r.Image == image }) {
		return others
	}
	return same
}

// UpgradedFrom returns the Kubernetes versions that the stamp's rollout has replaced with this one.
func UpgradedFrom(stamp v1alpha1.Rollout, version string) (before []string) {
	for _, old := range stamp.Upgraded {
		if slices.Contains(stamp.Brought, v1alpha1.Release{To: old.To, Kubernetes: version}) && !slices.Contains(before, old.Kubernetes) {
			before = append(before, old.Kubernetes)
		}
	}
	return before
}
