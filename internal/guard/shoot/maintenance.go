package shoot

import (
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/status"
)

// hasWaited reports whether the stages have denied that maintenance. Gardener copies the denial into its failure reason.
func hasWaited(last *gardencorev1beta1.LastMaintenance) bool {
	return last != nil && last.State == gardencorev1beta1.LastOperationStateFailed && strings.Contains(ptr.Deref(last.FailureReason, ""), stageNotReachedID+": ")
}

// waitingSince returns from when the stages have denied each of the Shoot's maintenances, or zero. Gardener keeps only
// the time of the last, so an annotation keeps that of the first.
func waitingSince(shoot *gardencorev1beta1.Shoot, now time.Time) time.Time {
	noted, _ := time.Parse(time.RFC3339, shoot.Annotations[v1alpha1.AnnotationWaitingSince]) // Zero if there is none.
	switch last := shoot.Status.LastMaintenance; {
	case hasWaited(last):
		return status.Earliest(noted, last.TriggeredTime.Time)
	case isBeingMaintained(shoot, now):
		return noted // Gardener has replaced the denial after its dry run, and the real update is yet to come.
	default:
		return time.Time{}
	}
}

// isBeingMaintained reports whether Gardener has announced a maintenance, as it does just before it updates the spec.
// One of which a part cannot be done is Failed from the start.
func isBeingMaintained(shoot *gardencorev1beta1.Shoot, now time.Time) bool {
	last := shoot.Status.LastMaintenance
	return last != nil && last.State != gardencorev1beta1.LastOperationStateSucceeded && !hasWaited(last) && now.Sub(last.TriggeredTime.Time) < time.Minute
}
