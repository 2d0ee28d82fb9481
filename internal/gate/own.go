package gate

import (
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// OwnConditions returns those that healthgate has written.
func OwnConditions(conditions []gardencorev1beta1.Condition) []gardencorev1beta1.Condition {
	return slices.DeleteFunc(slices.Clone(conditions), func(c gardencorev1beta1.Condition) bool { return !IsOwn(c) })
}

// IsOwn reports whether healthgate has written a condition, or it is of a type that only healthgate writes.
func IsOwn(c gardencorev1beta1.Condition) bool {
	return strings.HasPrefix(c.Reason, v1alpha1.ReasonPrefix) || c.Type == v1alpha1.ConditionWorkloadsHealthy ||
		c.Type == v1alpha1.ConditionConfigurationValid || c.Type == v1alpha1.ConstraintUpgradeAllowed
}
