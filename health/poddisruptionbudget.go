package health

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A budget is unhealthy when fewer pods are healthy than it demands. Having no disruption to spare is no fault.
func podDisruptionBudget(p *policyv1.PodDisruptionBudget) Status {
	allowed := conditionsOf(p.Status.Conditions, func(c metav1.Condition) condition { return condition(c) }).
		get(policyv1.DisruptionAllowedCondition)
	have := ratio(p.Status.CurrentHealthy, p.Status.DesiredHealthy, "required pod") + " healthy"

	switch {
	case allowed.Reason == policyv1.SyncFailedReason:
		return allowed.means(Unhealthy)
	case p.Status.ObservedGeneration < p.Generation:
		return notObserved(p.Generation)
	case p.Status.CurrentHealthy < p.Status.DesiredHealthy:
		// Since stays zero: DisruptionAllowed turns False as soon as no disruption is left, which may be long before this.
		return is(Unhealthy, "BudgetNotMet", "%s", have)
	default:
		return is(Healthy, "BudgetMet", "%s", have)
	}
}
