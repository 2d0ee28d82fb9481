package status

import (
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// Has reports whether there is a condition of that type.
func Has(conditions []gardencorev1beta1.Condition, typ gardencorev1beta1.ConditionType) bool {
	return slices.ContainsFunc(conditions, func(c gardencorev1beta1.Condition) bool { return c.Type == typ })
}

// StateOf returns the health state that a condition stands for.
func StateOf(c gardencorev1beta1.Condition) health.State {
	return health.Result{Status: c.Status, Reason: strings.TrimPrefix(c.Reason, v1alpha1.ReasonPrefix)}.State()
}

// FalseSince returns when the first of the conditions that are False turned so, or zero.
func FalseSince(conditions ...gardencorev1beta1.Condition) time.Time {
	var since time.Time
	for _, c := range conditions {
		if c.Status == gardencorev1beta1.ConditionFalse {
			since = Earliest(since, c.LastTransitionTime.Time)
		}
	}
	return since
}

// Earliest returns the earlier of two times, where zero stands for none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
