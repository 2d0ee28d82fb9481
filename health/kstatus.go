package health

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// byConvention follows kstatus: observedGeneration, and the conditions Stalled, Reconciling and Ready.
func byConvention(obj *unstructured.Unstructured) Status {
	result, err := kstatus.Compute(obj)
	if err != nil {
		return is(Unknown, "Unreadable", "its status cannot be read: %v", err)
	}
	switch result.Status {
	case kstatus.CurrentStatus:
		return is(Healthy, "Current", "%s", result.Message)
	case kstatus.InProgressStatus, kstatus.TerminatingStatus:
		return is(Progressing, "InProgress", "%s", result.Message)
	case kstatus.FailedStatus:
		var dated conditioned
		// If the conditions have another shape, the status merely lacks its Since.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &dated)
		return dated.Status.Conditions.get("Stalled").dates(is(Unhealthy, "Failed", "%s", result.Message))
	default:
		return is(Unknown, "Unknown", "%s", result.Message)
	}
}
