package health

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// monitoringServer reads the kinds for which prometheus-operator runs pods.
type monitoringServer struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int32 `json:"replicas"`
		Shards   *int32 `json:"shards"`
		Paused   bool   `json:"paused"`
	} `json:"spec"`
	Status struct {
		AvailableReplicas int32      `json:"availableReplicas"`
		UpdatedReplicas   int32      `json:"updatedReplicas"`
		Conditions        conditions `json:"conditions"`
	} `json:"status"`
}

// A Prometheus or Alertmanager is unhealthy when pods are down for longer than a start or a rollout explains,
// or its spec is refused. Its messages give counts only, because the operator's own texts can quote the spec.
func prometheus(p *monitoringServer, now time.Time) Status {
	available, reconciled := p.Status.Conditions.get("Available"), p.Status.Conditions.get("Reconciled")
	want := ptr.Deref(p.Spec.Replicas, 1) * max(ptr.Deref(p.Spec.Shards, 1), 1)
	have := ratio(p.Status.AvailableReplicas, want, "replica") + " available"
	unavailable := available.dates(is(Unhealthy, "Unavailable", "%s", have))
	// The status Degraded says that some pods are ready.
	degraded, rollingOut := available.Status == "Degraded", p.Status.UpdatedReplicas < want

	switch {
	case want == 0:
		return is(Suspended, "ScaledToZero", "is scaled to zero")
	case p.Spec.Paused && !available.isFalse():
		return is(Suspended, "Paused", "is paused, %s", have)
	case available.absent():
		return available.decides("prometheus-operator")
	case available.olderThan(p.Generation):
		return notObserved(p.Generation)
	case available.isFalse() && unavailable.Since.IsZero(), degraded && !rollingOut:
		return unavailable
	case reconciled.isFalse() && !reconciled.olderThan(p.Generation):
		return reconciled.dates(is(Unhealthy, "NotReconciled", "its operator cannot apply its spec, %s", have))
	case degraded, available.isFalse(): // A start reads the same, and so does the restart of a single pod.
		return unavailable.afterPatience(now)
	case !available.isTrue():
		return available.dates(is(Unknown, "Unknown", "its operator cannot tell whether it is available"))
	case !reconciled.isTrue() || reconciled.olderThan(p.Generation):
		return notObserved(p.Generation)
	case rollingOut:
		return is(Progressing, "RollingOut", "%s updated", ratio(p.Status.UpdatedReplicas, want, "replica"))
	case p.Status.AvailableReplicas < want:
		return is(Progressing, "WaitingForReplicas", "%s", have)
	default:
		return available.dates(is(Healthy, "Available", "%s", have))
	}
}
