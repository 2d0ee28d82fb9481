package health

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
)

// Shoot returns a Shoot's status. It is unhealthy when a condition is False, or its last operation has failed for good.
func Shoot(s *gardencorev1beta1.Shoot) Status {
	wantsSleep := s.Spec.Hibernation != nil && ptr.Deref(s.Spec.Hibernation.Enabled, false)
	op := s.Status.LastOperation
	switch {
	case op != nil && op.State == gardencorev1beta1.LastOperationStateFailed:
		return operation(op, Unhealthy)
	case wantsSleep && s.Status.IsHibernated:
		// Gardener reports a hibernated Shoot's conditions as True without checking.
		return is(Suspended, "Hibernated", "is hibernated")
	case wantsSleep:
		return is(Progressing, "Hibernating", "is being hibernated")
	case s.Status.IsHibernated:
		return is(Progressing, "WakingUp", "is waking up")
	default:
		return cluster(gardenerConditions(s.Status.Conditions), op, s.Generation, s.Status.ObservedGeneration)
	}
}

// A Seed is judged like a Shoot, except that it cannot hibernate.
func seed(s *gardencorev1beta1.Seed) Status {
	if op := s.Status.LastOperation; op != nil && op.State == gardencorev1beta1.LastOperationStateFailed {
		return operation(op, Unhealthy)
	}
	return cluster(gardenerConditions(s.Status.Conditions), s.Status.LastOperation, s.Generation, s.Status.ObservedGeneration)
}

func cluster(conds conditions, op *gardencorev1beta1.LastOperation, generation, observed int64) Status {
	worst := is(Healthy, "ConditionsTrue", "all conditions are True")
	for _, c := range conds {
		state := gardenerStates[gardencorev1beta1.ConditionStatus(c.Status)]
		switch {
		case c.Type == string(gardencorev1beta1.SeedEmergencyStopShootReconciliations):
			// This condition shows whether an operator has stopped reconciliations, and says nothing about health.
		case Worse(worst.State, state) != worst.State:
			worst = c.means(state)
		case worst.State == Healthy && c.LastTransitionTime.After(worst.Since):
			worst = c.dates(worst)
		}
	}
	switch {
	case worst.State != Healthy:
		return worst
	case op != nil && op.State != gardencorev1beta1.LastOperationStateSucceeded:
		return operation(op, Progressing)
	case observed < generation:
		return notObserved(generation)
	case len(conds) == 0:
		return is(Unknown, "NoConditions", "reports no conditions")
	default:
		return worst
	}
}

var gardenerStates = map[gardencorev1beta1.ConditionStatus]State{
	gardencorev1beta1.ConditionTrue:        Healthy,
	gardencorev1beta1.ConditionProgressing: Progressing,
	gardencorev1beta1.ConditionUnknown:     Unknown,
	gardencorev1beta1.ConditionFalse:       Unhealthy,
}

func operation(op *gardencorev1beta1.LastOperation, state State) Status {
	return is(state, string(op.Type)+string(op.State), "operation %s is in state %s: %s", op.Type, op.State, op.Description).
		since(op.LastUpdateTime.Time)
}

func gardenerConditions(list []gardencorev1beta1.Condition) conditions {
	return conditionsOf(list, func(c gardencorev1beta1.Condition) condition {
		return newCondition(c.Type, c.Status, c.Reason, c.Message, c.LastTransitionTime)
	})
}
