package managedresource

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// activityOn covers the three controllers of the resource manager that update a ManagedResource's status: the one that
// applies, and the two that check health and progress once it has succeeded.
func activityOn(mr *resourcesv1alpha1.ManagedResource, found health.State) guard.Activity {
	condition := func(typ gardencorev1beta1.ConditionType) gardencorev1beta1.Condition {
		return health.FindCondition(mr.Status.Conditions, typ)
	}
	applied := condition(resourcesv1alpha1.ResourcesApplied)
	isPending := func(typ gardencorev1beta1.ConditionType) bool {
		return condition(typ).Reason == resourcesv1alpha1.ConditionChecksPending
	}
	switch {
	case resourcemanager.Ignores(mr):
		return guard.AtRest
	case applied.Type == "":
		return guard.Starting
	case applied.Reason == resourcesv1alpha1.ConditionDecodingFailed && mr.Status.ObservedGeneration == mr.Generation:
		return guard.AtRest // This failure alone is not retried.
	case applied.Status == gardencorev1beta1.ConditionFalse:
		return guard.Retrying
	case !resourcemanager.IsApplied(mr), isPending(resourcesv1alpha1.ResourcesHealthy), isPending(resourcesv1alpha1.ResourcesProgressing):
		return guard.Working
	case found == health.Healthy && condition(resourcesv1alpha1.ResourcesHealthy).Status == gardencorev1beta1.ConditionTrue &&
		condition(resourcesv1alpha1.ResourcesProgressing).Status == gardencorev1beta1.ConditionFalse:
		return guard.Done
	default:
		return guard.AtRest
	}
}
