package health

import corev1 "k8s.io/api/core/v1"

// A Node is unhealthy when it is not ready or under pressure. Ready=Unknown counts too: it is the node controller's
// finding that the kubelet has gone silent.
func node(n *corev1.Node) Status {
	conds := conditionsOf(n.Status.Conditions, func(c corev1.NodeCondition) condition {
		return newCondition(c.Type, c.Status, c.Reason, c.Message, c.LastTransitionTime)
	})
	ready := conds.get("Ready")
	if ready.absent() {
		return is(Progressing, "Pending", "waiting for the kubelet to report")
	}
	if !ready.isTrue() {
		return ready.means(Unhealthy)
	}
	for _, fault := range []string{"DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable"} {
		if c := conds.get(fault); c.isTrue() {
			return c.means(Unhealthy)
		}
	}
	if n.Spec.Unschedulable {
		return is(Suspended, "Cordoned", "is ready but cordoned")
	}
	return ready.means(Healthy)
}
