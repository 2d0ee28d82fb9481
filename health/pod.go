package health

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/pods"
)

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
	if status, stuck := stuckContainer(p); stuck {
		return ready.dates(status)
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

// stuckContainer finds a container that crashes or cannot start.
func stuckContainer(p *corev1.Pod) (_ Status, found bool) {
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		fault, reason := pods.FaultOf(c)
		switch ended := pods.LastEnd(c); {
		case fault == 0:
		case ended != nil && ended.Reason == "OOMKilled":
			return is(Unhealthy, reason, "is in %s (container %q, OOMKilled)", reason, c.Name), true
		case ended != nil:
			return is(Unhealthy, reason, "is in %s (container %q, exit code %d)", reason, c.Name, ended.ExitCode), true
		default:
			return is(Unhealthy, reason, "is in %s (container %q)", reason, c.Name), true
		}
	}
	return Status{}, false
}
