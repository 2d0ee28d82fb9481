package health

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// A ReplicaSet is unhealthy when it cannot create pods, or has created them and some are not ready.
func replicaSet(r *appsv1.ReplicaSet) Status {
	failure := conditionsOf(r.Status.Conditions, func(c appsv1.ReplicaSetCondition) condition {
		return newCondition(c.Type, c.Status, c.Reason, c.Message, c.LastTransitionTime)
	}).get("ReplicaFailure")
	want := ptr.Deref(r.Spec.Replicas, 1)
	have := ratio(r.Status.AvailableReplicas, want, "replica") + " available"

	switch {
	case r.Status.ObservedGeneration < r.Generation:
		return notObserved(r.Generation)
	case want == 0:
		return is(Suspended, "ScaledToZero", "is scaled to zero")
	case failure.isTrue():
		return failure.dates(is(Unhealthy, "ReplicaFailure", "cannot create or delete pods, %s", have))
	case r.Status.AvailableReplicas >= want:
		return is(Healthy, "Available", "%s", have)
	case r.Status.Replicas < want || r.Status.ReadyReplicas >= want:
		return is(Progressing, "WaitingForReplicas", "%s", have)
	default:
		return is(Unhealthy, "Unavailable", "%s", have)
	}
}
