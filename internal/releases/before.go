package releases

import (
	"slices"
	"strings"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// RanBefore returns the images that a stamp's object has left for this one, the latest first. workload is Kind/name, or
// empty for a Shoot. A stamp does not say which container had which image, so those of the same repository count if there
// are any.
func RanBefore(stamp v1alpha1.Rollout, workload, image string) []string {
	var same, others []string
	for _, left := range stamp.Left {
		switch {
		case image == "", left.Image == "", left.Image == image, workload != "" && WorkloadOf(left) != workload:
		case slices.Contains(same, left.Image), slices.Contains(others, left.Image):
		case repositoryOf(left.Image) == repositoryOf(image):
			same = append(same, left.Image)
		default:
			others = append(others, left.Image)
		}
	}
	if len(same) > 0 {
		return same
	}
	return others
}

func repositoryOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}
