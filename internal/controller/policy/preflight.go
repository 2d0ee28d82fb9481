package policy

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/roles"
)

// reportPreflight tells a seed's operator whether anyone gets the results.
func (r *reconciler) reportPreflight(stored *v1alpha1.HealthGatePolicy, inForce *policy.Policy) {
	c := metav1.Condition{Type: v1alpha1.ConditionPreflightReported, ObservedGeneration: stored.Generation}
	switch {
	case inForce.PreflightPeriod() == 0 || !r.Roles.Has(roles.Seed):
		meta.RemoveStatusCondition(&stored.Status.Conditions, c.Type)
		return
	case r.SeedName == "":
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, "NoGarden", "The shoots are checked, but without --seed-name the results show only in the metrics."
	default:
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, "InSeedReport", "The shoots are checked, and the results go into the SeedReport."
	}
	meta.SetStatusCondition(&stored.Status.Conditions, c)
}
