package v1alpha1

// What "kubectl healthgate apply --chart" writes.
const (
	// AnnotationChart on a ManagedResource holds, as JSON, the revision of the chart in its payload.
	AnnotationChart = "healthgate.dev/chart"
	// AnnotationRunOf on a Job or Pod that is renamed for each revision holds the name that the chart gives it.
	AnnotationRunOf = "healthgate.dev/run-of"
)
