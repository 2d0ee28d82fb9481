package health

// A VerticalPodAutoscaler is unhealthy only when its configuration is unsupported. Having no pods or no recommendation
// is no fault. Like Gardener, this ignores the generation, since the recommender may be deployed later.
func verticalPodAutoscaler(v *conditioned) Status {
	if unsupported := v.Status.Conditions.get("ConfigUnsupported"); unsupported.isTrue() {
		return unsupported.means(Unhealthy)
	}
	return is(Healthy, "Supported", "its configuration is not refused")
}
