package health

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// stuckReasons are the kubelet's reasons for a waiting container that more waiting does not cure.
var stuckReasons = []string{
	"CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "ErrImageNeverPull", "ErrImagePull",
	"ImagePullBackOff", "InvalidImageName", "RunContainerError",
}

// A Pod is unhealthy when it has failed, cannot be scheduled or started, or runs without being ready.
func pod(p *corev1.Pod) Status {
	conds := conditionsOf(p.Status.Conditions, func(c corev1.PodCondition) condition {
		return newCondition(c.Type, c.Status, c.Reason, c.Message, c.LastTransitionTime)
	})
	ready, scheduled := conds.get("Ready"), conds.get("PodScheduled")

	switch p.Status.Phase {
	case corev1.PodSucceeded:
		return ready.dates(is(Healthy, "Succeeded", "has completed"))
	case corev1.PodFailed:
		return ready.dates(is(Unhealthy, cmp.Or(p.Status.Reason, "Failed"), "has failed"))
	case corev1.PodUnknown:
		return is(Unknown, "NodeLost", "its node does not report")
	}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		if waiting := c.State.Waiting; waiting != nil && slices.Contains(stuckReasons, waiting.Reason) {
			return ready.dates(is(Unhealthy, waiting.Reason, "container %q is in %s", c.Name, waiting.Reason))
		}
	}
	switch {
	case ready.isTrue():
		return ready.dates(is(Healthy, "Ready", "is ready"))
	case scheduled.isFalse() && scheduled.Reason == corev1.PodReasonUnschedulable:
		return scheduled.dates(is(Unhealthy, scheduled.Reason, "fits on no node"))
	case p.Status.Phase == corev1.PodRunning && ready.isFalse():
		return ready.dates(is(Unhealthy, "NotReady", "is running but not ready"))
	default:
		return is(Progressing, "Starting", "is starting")
	}
}
