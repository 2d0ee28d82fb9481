package health

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// A Job is unhealthy only once it has given up. Failed pods that it still retries are progress.
func job(j *batchv1.Job) Status {
	conds := conditionsOf(j.Status.Conditions, func(c batchv1.JobCondition) condition {
		return newCondition(c.Type, c.Status, c.Reason, c.Message, c.LastTransitionTime)
	})
	for _, failed := range []condition{conds.get("Failed"), conds.get("FailureTarget")} {
		if failed.isTrue() {
			reason := cmp.Or(failed.Reason, "Failed")
			return failed.dates(is(Unhealthy, reason, "has failed with reason %s", reason))
		}
	}
	switch complete := conds.get("Complete"); {
	case complete.isTrue():
		return complete.dates(is(Healthy, "Complete", "has completed"))
	case ptr.Deref(j.Spec.Suspend, false):
		return conds.get("Suspended").dates(is(Suspended, "Suspended", "is suspended"))
	default:
		return is(Progressing, "Running", "pods: %d active, %d succeeded, %d failed", j.Status.Active, j.Status.Succeeded, j.Status.Failed)
	}
}
