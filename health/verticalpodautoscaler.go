package health

// A VerticalPodAutoscaler is unhealthy only when its configuration is unsupported. Having no pods or no recommendation
// is no fault. Like Gardener, this ignores the generation, since the recommender may be deployed later.
func verticalPodAutoscaler(v *conditioned) Status {
	switch unsupported := v.Status.Conditions.get("ConfigUnsupported"); {
	case unsupported.absent(), unsupported.isFalse():
		return is(Healthy, "Supported", "its configuration is not refused")
	case unsupported.isTrue():
		return unsupported.means(Unhealthy)
	default:
		return unsupported.means(Unknown)
	}
}
