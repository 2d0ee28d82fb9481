package health

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// A Deployment is unhealthy when it is below its minimum availability, past its progress deadline, or cannot create
// pods. Its messages give counts only, because the controller's own texts can quote the pod template.
func deployment(d *appsv1.Deployment) Status {
	conds := conditionsOf(d.Status.Conditions, func(c appsv1.DeploymentCondition) condition {
		return newCondition(c.Type, c.Status, c.Reason, c.Message, c.LastTransitionTime)
	})
	available, progressing, failure := conds.get("Available"), conds.get("Progressing"), conds.get("ReplicaFailure")
	want := ptr.Deref(d.Spec.Replicas, 1)
	have := ratio(d.Status.AvailableReplicas, want, "replica") + " available"
	updated := ratio(d.Status.UpdatedReplicas, want, "replica") + " updated"

	switch {
	case d.Status.ObservedGeneration < d.Generation:
		return notObserved(d.Generation)
	case want == 0:
		return is(Suspended, "ScaledToZero", "is scaled to zero")
	case available.isFalse():
		return available.dates(is(Unhealthy, "Unavailable", "%s", have))
	case d.Spec.Paused:
		return progressing.dates(is(Suspended, "Paused", "is paused, %s", have))
	case progressing.isFalse():
		return progressing.dates(is(Unhealthy, "ProgressDeadlineExceeded", "rollout is stuck with %s", updated))
	case failure.isTrue():
		return failure.dates(is(Unhealthy, "ReplicaFailure", "cannot create or delete pods, %s", have))
	case d.Status.UpdatedReplicas < want:
		return is(Progressing, "RollingOut", "%s", updated)
	case d.Status.Replicas > d.Status.UpdatedReplicas:
		return is(Progressing, "RollingOut", "%s still to be replaced",
			ratio(d.Status.Replicas-d.Status.UpdatedReplicas, d.Status.Replicas, "replica"))
	case d.Status.AvailableReplicas == 0 && progressing.Reason == "NewReplicaSetAvailable":
		// Kubernetes keeps Available True when maxUnavailable covers every replica.
		return is(Unhealthy, "Unavailable", "%s", have)
	case d.Status.AvailableReplicas < want:
		return is(Progressing, "WaitingForReplicas", "%s", have)
	default:
		return available.dates(is(Healthy, "Available", "%s", have))
	}
}
