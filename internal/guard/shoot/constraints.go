package shoot

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/status"
)

// notChecked is gardenlet's reason for a constraint while the Shoot is hibernated, or its API server is not running.
// The status that goes with it says nothing.
const notChecked = "ConstraintNotChecked"

// constraintRisks are those in Gardener's own constraints. During an operation gardenlet pardons one that is False. It
// goes on counting, or each reconciliation would flip UpgradeReady.
func constraintRisks(shoot *gardencorev1beta1.Shoot) []preflight.Risk {
	since := constrainedSince(shoot)
	risks := risksIf(shoot, func(c gardencorev1beta1.Condition) bool {
		return isFalse(c) || !since.IsZero() && c.Status == gardencorev1beta1.ConditionProgressing && c.Reason != notChecked
	})
	for i := range risks {
		risks[i].Since = metav1.NewTime(since)
	}
	return risks
}

// constrainedSince returns when the first of them turned False, or zero once all are found True. Each pardon and each
// hibernation resets a constraint's transition time, so an annotation keeps the first one.
func constrainedSince(shoot *gardencorev1beta1.Shoot) time.Time {
	unsettled := risksIf(shoot, func(c gardencorev1beta1.Condition) bool {
		return c.Status != gardencorev1beta1.ConditionTrue || c.Reason == notChecked
	})
	if len(unsettled) == 0 {
		return time.Time{}
	}
	since, _ := time.Parse(time.RFC3339, shoot.Annotations[v1alpha1.AnnotationConstrainedSince]) // Zero if there is none.
	for _, risk := range risksIf(shoot, isFalse) {
		since = status.Earliest(since, risk.Since.Time)
	}
	return since
}

func isFalse(c gardencorev1beta1.Condition) bool {
	return c.Status == gardencorev1beta1.ConditionFalse && c.Reason != notChecked
}

// risksIf returns the risks that the Shoot would have if just the constraints that pass the test were False.
func risksIf(shoot *gardencorev1beta1.Shoot, test func(gardencorev1beta1.Condition) bool) []preflight.Risk {
	assumed := gardencorev1beta1.Shoot{ObjectMeta: shoot.ObjectMeta}
	for _, c := range shoot.Status.Constraints {
		if test(c) {
			c.Status = gardencorev1beta1.ConditionFalse
			assumed.Status.Constraints = append(assumed.Status.Constraints, c)
		}
	}
	return preflight.ConstraintsOf(&assumed)
}
