package health

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// machinePool reads a MachineDeployment of Gardener's machine-controller-manager.
type machinePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas int32 `json:"replicas"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64      `json:"observedGeneration"`
		UpdatedReplicas    int32      `json:"updatedReplicas"`
		Conditions         conditions `json:"conditions"`
	} `json:"status"`
}

// It is unhealthy when it is frozen, cannot create machines, is past its progress deadline, or has been below its minimum
// availability for longer than new machines take.
func machineDeployment(m *machinePool, now time.Time) Status {
	conds := m.Status.Conditions
	available, progressing, failure, frozen := conds.get("Available"), conds.get("Progressing"), conds.get("ReplicaFailure"), conds.get("Frozen")
	switch {
	case m.Status.ObservedGeneration < m.Generation:
		return notObserved(m.Generation)
	case frozen.isTrue():
		return frozen.means(Unhealthy)
	case failure.isTrue():
		return failure.means(Unhealthy)
	case progressing.isFalse():
		return progressing.means(Unhealthy)
	case available.isFalse():
		return available.means(Unhealthy).afterPatience(now)
	case available.isTrue() && m.Status.UpdatedReplicas < m.Spec.Replicas:
		return is(Progressing, "RollingOut", "%s updated", ratio(m.Status.UpdatedReplicas, m.Spec.Replicas, "machine"))
	default:
		return available.decides("machine-controller-manager")
	}
}
