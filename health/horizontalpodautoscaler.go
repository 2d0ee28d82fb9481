package health

import "encoding/json"

// An autoscaler is unhealthy when it cannot read its metrics or scale its target.
func horizontalPodAutoscaler(h *conditioned) Status {
	conds := h.Status.Conditions
	// autoscaling/v1 has no field for conditions, and carries them in an annotation.
	if encoded, ok := h.Annotations["autoscaling.alpha.kubernetes.io/conditions"]; ok && len(conds) == 0 {
		if err := json.Unmarshal([]byte(encoded), &conds); err != nil {
			return is(Unknown, "Unreadable", "its conditions annotation is not valid: %v", err)
		}
	}
	able, active := conds.get("AbleToScale"), conds.get("ScalingActive")
	switch {
	case able.isFalse():
		return able.means(Unhealthy)
	case active.Reason == "ScalingDisabled":
		return active.means(Suspended)
	case active.absent() && able.isTrue():
		return able.means(Healthy)
	default:
		return active.decides("the first metrics")
	}
}
