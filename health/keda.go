package health

// A ScaledObject or ScaledJob is unhealthy when it cannot scale, or a trigger fails. Active is False while there is
// nothing to do, which is no fault. KEDA gives its conditions no date and no generation.
func kedaScaler(k *conditioned) Status {
	conds := k.Status.Conditions
	ready, paused, fallback, autoscaler := conds.get("Ready"), conds.get("Paused"), conds.get("Fallback"), conds.get("HPAActive")
	switch {
	case paused.isTrue():
		return paused.means(Suspended)
	case ready.isFalse(), ready.Reason == "PartialTriggerError":
		return ready.means(Unhealthy)
	case fallback.isTrue():
		return fallback.means(Unhealthy)
	case autoscaler.isFalse():
		return autoscaler.means(Unhealthy)
	default:
		return kedaCondition(ready)
	}
}

func kedaEventSource(k *conditioned) Status { return kedaCondition(k.Status.Conditions.get("Active")) }

// kedaCondition reads Unknown as the value with which KEDA starts each condition.
func kedaCondition(c condition) Status {
	if !c.isTrue() && !c.isFalse() {
		c = condition{}
	}
	return c.decides("KEDA")
}
