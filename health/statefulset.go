package health

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// A StatefulSet is unhealthy when replicas are not ready and no rolling update explains it.
func statefulSet(s *appsv1.StatefulSet) Status {
	want := ptr.Deref(s.Spec.Replicas, 1)
	have := ratio(s.Status.ReadyReplicas, want, "replica") + " ready"

	toUpdate, mayBeDown := want, int32(1)
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		toUpdate -= min(want, ptr.Deref(rolling.Partition, 0))
		mayBeDown = maxUnavailable(rolling.MaxUnavailable, want)
	}
	updating := s.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType &&
		s.Status.UpdateRevision != s.Status.CurrentRevision && toUpdate > 0 &&
		(s.Status.UpdatedReplicas < toUpdate || toUpdate == want)

	switch {
	case s.Status.ObservedGeneration < s.Generation:
		return notObserved(s.Generation)
	case want == 0:
		return is(Suspended, "ScaledToZero", "is scaled to zero")
	case s.Status.ReadyReplicas >= want && s.Status.Replicas > want:
		return is(Progressing, "ScalingDown", "scaling down from %d replicas to %d", s.Status.Replicas, want)
	case s.Status.ReadyReplicas >= want && (!updating || s.Status.UpdatedReplicas >= toUpdate):
		return is(Healthy, "Ready", "%s", have)
	case updating && s.Status.ReadyReplicas > 0 && want-s.Status.ReadyReplicas <= mayBeDown:
		return is(Progressing, "RollingOut", "%s updated, %s", ratio(s.Status.UpdatedReplicas, toUpdate, "replica"), have)
	default:
		return is(Unhealthy, "NotReady", "%s", have)
	}
}
