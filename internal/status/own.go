package status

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
		c.Type == v1alpha1.ConditionConfigurationValid || c.Type == v1alpha1.ConstraintUpgradeAllowed || c.Type == v1alpha1.ConstraintUpgradeReady
}

// Stored holds the parts of an object that healthgate may have written to.
type Stored struct {
	Annotations             map[string]string
	Conditions, Constraints []gardencorev1beta1.Condition
}

// RemoveOwn returns the patches that remove healthgate's conditions and the annotations that its programs write. Those
// by which people configure it stay.
func RemoveOwn(obj Stored) Patches {
	return Patches{
		Status: Report{}.Patch("conditions", obj.Conditions, true),
		Object: PatchAnnotations(obj.Annotations, map[string]string{
			v1alpha1.AnnotationHistory: "",
			v1alpha1.AnnotationHealth:  "", v1alpha1.AnnotationRollout: "", v1alpha1.AnnotationSeedConditions: "", v1alpha1.AnnotationSettledVersions: "",
			v1alpha1.AnnotationControlPlaneDownSince: "", v1alpha1.AnnotationOverrideUntil: "", v1alpha1.AnnotationOverrideReason: "",
			v1alpha1.AnnotationOverrideBy: "",
		}),
	}
}
