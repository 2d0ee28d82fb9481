package v1alpha1

// What "kubectl healthgate apply --chart" writes.
const (
	// AnnotationChart on a ManagedResource holds, as JSON, the last revisions of its chart.
	AnnotationChart = "healthgate.dev/chart"
	// AnnotationRunOf on a Job or Pod that is renamed for each revision holds the name that the chart gives it.
	AnnotationRunOf = "healthgate.dev/run-of"
	// AnnotationWebhooks on a webhook configuration that is never updated holds a digest of the webhooks that it was created with.
	AnnotationWebhooks = "healthgate.dev/webhooks"
)
