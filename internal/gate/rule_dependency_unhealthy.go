package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/managedresources"
)

// dependency-unhealthy: the update restarts a healthy workload while a check of the policy on this ManagedResource is
// False. The new pods might not come up without what the check looks at.
func (u *payloadUpdate) dependencyUnhealthy(ctx context.Context) []Finding {
	attached := u.Policy.ChecksOf(kinds.ManagedResource.Kind, u.old)
	if len(attached) == 0 || !u.after.complete() || !u.before.complete() || u.movesTarget() || health.ApplyIsFailing(u.old) {
		return nil
	}
	restarted := u.restartedWorkloads(ctx)
	if len(restarted) == 0 {
		return nil
	}
	unhealthy, unread := u.illWorkloads(ctx)
	if results := u.checkResults(ctx); u.isRepair(ctx, unhealthy) || u.changesChecked(attached, results) {
		return nil
	}

	var findings []Finding
	for _, result := range u.checkResults(ctx) {
		switch since := u.falseSince(result); {
		case result.State() == health.Unknown:
			findings = append(findings, notChecked(string(result.ConditionType), errors.New(result.Message)))
		case result.Status == gardencorev1beta1.ConditionFalse && u.pastGrace(since):
			finding := Finding{
				Object: "ManagedResource/" + u.mr.Namespace + "/" + u.mr.Name, Field: string(result.ConditionType), Codes: result.Codes,
				Message: fmt.Sprintf("this update restarts %s while %s has been False %s (%s). Fix that first.",
					u.names(restarted), result.ConditionType, u.lasting(since), OneLine(result.Message)),
			}
			if len(unread) > 0 {
				finding.excuse(u.name(unread[0].Ref()) + " could not be read, and the update may be its repair")
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

// checkResults runs the policy's checks on the stored ManagedResource, once.
func (u *payloadUpdate) checkResults(ctx context.Context) []health.Result {
	if u.checked == nil {
		u.checked = []health.Result{}
		if checks := policy.Checks(u.Policy.ChecksOf(kinds.ManagedResource.Kind, u.old)); len(checks) > 0 {
			u.checked = u.Cluster.RunChecks(ctx, health.Subject{Object: u.old, Conditions: OwnConditions(u.old.Status.Conditions)}, checks, u.Now)
		}
	}
	return u.checked
}

// falseSince dates a result by what its checks look at, or by the stored condition. It is zero unless it is False.
func (u *payloadUpdate) falseSince(result health.Result) time.Time {
	if result.Status != gardencorev1beta1.ConditionFalse {
		return time.Time{}
	}
	var times []time.Time
	if stored := health.FindCondition(OwnConditions(u.old.Status.Conditions), result.ConditionType); stored.Status == result.Status {
		times = append(times, stored.LastTransitionTime.Time)
	}
	for _, outcome := range result.Outcomes {
		if outcome.State == health.Unhealthy {
			times = append(times, outcome.Since)
		}
	}
	return earliest(times)
}

// changesChecked reports whether the update changes an object that a failing check looks at, which makes it a repair.
func (u *payloadUpdate) changesChecked(attached []policy.Attached, results []health.Result) bool {
	changed := u.touchedWorkloads()
	for _, change := range u.changes {
		changed = append(changed, key(change.Ref()))
	}
	return slices.ContainsFunc(attached, func(check policy.Attached) bool {
		// A check may also look at the ManagedResource that it is attached to.
		self := check.Ref == managedresources.Ref{GroupVersionKind: kinds.ManagedResource, Namespace: u.mr.Namespace, Name: u.mr.Name}
		return (self || slices.Contains(changed, key(check.Ref))) && slices.ContainsFunc(results, func(result health.Result) bool {
			return slices.ContainsFunc(result.Outcomes, func(o health.Outcome) bool { return o.Name == check.Name && o.State != health.Healthy })
		})
	})
}
