package health

import corev1 "k8s.io/api/core/v1"

// A claim is unhealthy when its volume is gone. Pending is no fault: many classes bind only for the first consumer.
func persistentVolumeClaim(c *corev1.PersistentVolumeClaim) Status {
	switch c.Status.Phase {
	case corev1.ClaimBound:
		return is(Healthy, "Bound", "is bound")
	case corev1.ClaimLost:
		return is(Unhealthy, "Lost", "has lost its volume")
	default:
		return is(Progressing, "Pending", "waiting for a volume")
	}
}
