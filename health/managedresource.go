package health

import (
	"strconv"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// ApplyIsFailing reports whether the resource manager's last attempt at the payload failed. While it tries again, it
// turns ResourcesApplied to Progressing and keeps the reason.
func ApplyIsFailing(mr *resourcesv1alpha1.ManagedResource) bool {
	applied := FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied)
	return applied.Status == gardencorev1beta1.ConditionFalse ||
		applied.Reason == resourcesv1alpha1.ConditionApplyFailed || applied.Reason == resourcesv1alpha1.ConditionDeletionFailed
}

// A ManagedResource is unhealthy when its payload could not be applied, or an object of it is unhealthy.
func managedResource(mr *resourcesv1alpha1.ManagedResource) Status {
	if ignored, _ := strconv.ParseBool(mr.Annotations[resourcesv1alpha1.Ignore]); ignored {
		return is(Suspended, "Ignored", "the resource manager is told to ignore it")
	}
	conds := gardenerConditions(mr.Status.Conditions)
	applied, healthy := conds.get("ResourcesApplied"), conds.get("ResourcesHealthy")
	workloads, progressing := conds.get(v1alpha1.ConditionWorkloadsHealthy), conds.get("ResourcesProgressing")

	switch {
	case ApplyIsFailing(mr):
		// This comes first because the resource manager leaves observedGeneration behind while an apply fails.
		return applied.means(Unhealthy)
	case mr.Status.ObservedGeneration < mr.Generation:
		return notObserved(mr.Generation)
	case workloads.isFalse():
		return workloads.means(Unhealthy)
	case healthy.isFalse():
		return healthy.means(Unhealthy)
	case applied.absent():
		return applied.decides("the resource manager")
	case !applied.isTrue():
		return applied.means(Progressing)
	case healthy.Reason == resourcesv1alpha1.ConditionChecksPending:
		return healthy.means(Progressing)
	case progressing.isTrue():
		return progressing.means(Progressing)
	default:
		return healthy.decides("the first health check")
	}
}
