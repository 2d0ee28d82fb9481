package history

import (
	"math"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// LastHealthy returns the revision to which a rollback goes by default, or nil. It is never the current one, but may
// have the same payload, so that a second rollback does not undo the first.
func (r *Record) LastHealthy() *Revision { return r.LastHealthyUntil(math.MaxInt64) }

// LastHealthyUntil is LastHealthy among the revisions up to a generation.
func (r *Record) LastHealthyUntil(generation int64) *Revision {
	class := r.Current().Class
	return r.last(func(revision *Revision) bool {
		return revision.Generation <= generation && revision.Class == class && r.isFallback(revision)
	})
}

// Fallback returns the last revision with that payload that was healthy and has not been taken back, or nil.
func (r *Record) Fallback(payload Payload) *Revision {
	return r.last(func(revision *Revision) bool { return revision.Same(payload) && r.isFallback(revision) })
}

// WasHealthy reports whether a revision with that payload was, even if it has been taken back.
func (r *Record) WasHealthy(payload Payload) bool {
	return r.last(func(revision *Revision) bool { return revision.Outcome == health.Healthy && revision.Same(payload) }) != nil
}

func (r *Record) isFallback(revision *Revision) bool {
	return revision.Outcome == health.Healthy && !r.IsTakenBack(revision)
}

// IsTakenBack reports whether a later revision has returned to one before this.
func (r *Record) IsTakenBack(revision *Revision) bool {
	return r.last(func(later *Revision) bool {
		return later.ReturnsTo != 0 && later.ReturnsTo < revision.Number && revision.Number < later.Number
	}) != nil
}

// IsDefective reports whether a ManagedResource's status says that its payload has a defect.
func IsDefective(mr *resourcesv1alpha1.ManagedResource) bool {
	return health.FindCondition(mr.Status.Conditions, v1alpha1.ConditionConfigurationValid).Status == gardencorev1beta1.ConditionFalse
}

// Reported returns how a ManagedResource does by its own status, which takes no request.
func Reported(mr *resourcesv1alpha1.ManagedResource) health.State {
	statusOf := func(typ gardencorev1beta1.ConditionType) gardencorev1beta1.ConditionStatus {
		return health.FindCondition(mr.Status.Conditions, typ).Status
	}
	workloads, objects := statusOf(v1alpha1.ConditionWorkloadsHealthy), statusOf(resourcesv1alpha1.ResourcesHealthy)
	switch {
	case resourcemanager.Ignores(mr), strings.EqualFold(mr.Annotations[v1alpha1.AnnotationHealth], string(health.Suspended)):
		return health.Suspended
	case health.ApplyIsFailing(mr), resourcemanager.IsApplied(mr) && IsDefective(mr):
		return health.Unhealthy
	case !resourcemanager.IsApplied(mr), workloads == gardencorev1beta1.ConditionProgressing:
		return health.Progressing // The resource manager's ResourcesHealthy is False during many a sound rollout.
	case workloads == gardencorev1beta1.ConditionFalse, objects == gardencorev1beta1.ConditionFalse:
		return health.Unhealthy
	case objects != gardencorev1beta1.ConditionTrue, statusOf(resourcesv1alpha1.ResourcesProgressing) == gardencorev1beta1.ConditionTrue:
		return health.Progressing
	default:
		return health.Healthy
	}
}
