package health

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A DaemonSet is unhealthy when pods are unavailable at rest, or when more are than its rolling update allows.
func daemonSet(d *appsv1.DaemonSet) Status {
	want := d.Status.DesiredNumberScheduled
	down := want - d.Status.NumberAvailable
	have := ratio(d.Status.NumberAvailable, want, "pod") + " available"

	mayBeDown := int32(1)
	if rolling := d.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		mayBeDown = maxUnavailable(rolling.MaxUnavailable, want)
	}
	updating := d.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType && d.Status.UpdatedNumberScheduled < want

	switch {
	case d.Status.ObservedGeneration < d.Generation:
		return notObserved(d.Generation)
	case updating && down <= mayBeDown:
		return is(Progressing, "RollingOut", "%s updated, %s", ratio(d.Status.UpdatedNumberScheduled, want, "pod"), have)
	case down > 0:
		return is(Unhealthy, "Unavailable", "%s", have)
	default:
		return is(Healthy, "Available", "%s", have)
	}
}

// maxUnavailable resolves a rolling update's budget, which is at least one pod.
func maxUnavailable(budget *intstr.IntOrString, total int32) int32 {
	scaled, err := intstr.GetScaledValueFromIntOrPercent(budget, int(total), true)
	if err != nil || scaled < 1 {
		return 1
	}
	return int32(min(scaled, int(total))) //nolint:gosec // At most total, which is an int32.
}
