package health

import (
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// A CronJob is unhealthy when its last run has ended without success.
func cronJob(c *batchv1.CronJob) Status {
	scheduled, succeeded := c.Status.LastScheduleTime, c.Status.LastSuccessfulTime
	switch {
	case ptr.Deref(c.Spec.Suspend, false):
		return is(Suspended, "Suspended", "is suspended")
	case scheduled == nil:
		return is(Healthy, "NotYetScheduled", "has not been due yet")
	case succeeded != nil && !succeeded.Before(scheduled):
		return is(Healthy, "LastRunSucceeded", "its last run succeeded").since(succeeded.Time)
	case len(c.Status.Active) > 0:
		return is(Healthy, "Running", "a run is in progress").since(scheduled.Time)
	default:
		return is(Unhealthy, "LastRunFailed", "its last run did not succeed").since(scheduled.Time)
	}
}
