package managedresource

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// The new pods might not come up without what the check looks at.
var dependencyUnhealthy = rule{
	ID: "dependency-unhealthy", Default: gate.Deny, Class: gate.Health,
	Description: "The update restarts a healthy workload while a [check](policy.md#checks) on this ManagedResource is False. Carries the check's codes",
	Check:       checkDependencyUnhealthy,
}

func checkDependencyUnhealthy(ctx context.Context, u *update) []gate.Finding {
	attached := u.Policy.ChecksOf(kinds.ManagedResource.Kind, u.Old)
	if len(attached) == 0 || !u.Complete() || u.MovesTarget() || health.ApplyIsFailing(u.Old) {
		return nil
	}
	restarted := restartedWorkloads(ctx, u)
	if len(restarted) == 0 {
		return nil
	}
	unhealthy, unread := unhealthyWorkloads(ctx, u)
	results := u.CheckResults(ctx)
	if isRepair(ctx, u, unhealthy) || changesChecked(u, attached, results) {
		return nil
	}

	var findings []gate.Finding
	for _, result := range results {
		switch since := falseSince(u.Old, result); {
		case result.State() == health.Unknown:
			findings = append(findings, gate.NotChecked(string(result.ConditionType), errors.New(result.Message)))
		case result.Status == gardencorev1beta1.ConditionFalse && u.PastGrace(since):
			finding := gate.Finding{
				Object: "ManagedResource/" + u.New.Namespace + "/" + u.New.Name, Field: string(result.ConditionType), Codes: result.Codes,
				Message: fmt.Sprintf("this update restarts %s while %s has been False %s (%s). Fix that first.",
					describeAll(u.New, restarted), result.ConditionType, u.Lasting(since), text.OneLine(result.Message)),
			}
			if len(unread) > 0 {
				finding.Downgrade(describe(u.New, unread[0].Ref()) + " could not be read, and the update may be its repair")
			}
			finding.Downgrade(possibleCure(ctx, u))
			findings = append(findings, finding)
		}
	}
	return findings
}

// changesChecked reports whether the update changes an object that a failing check looks at, which makes it a repair.
func changesChecked(u *update, attached []policy.Attached, results []health.Result) bool {
	changed := touchedWorkloads(u)
	for _, change := range u.Changes {
		changed = append(changed, key(change.Ref()))
	}
	return slices.ContainsFunc(attached, func(check policy.Attached) bool {
		// A check may also look at the ManagedResource that it is attached to.
		self := check.Ref == managedresources.Ref{GroupVersionKind: kinds.ManagedResource, Namespace: u.New.Namespace, Name: u.New.Name}
		return (self || slices.Contains(changed, key(check.Ref))) && slices.ContainsFunc(results, func(result health.Result) bool {
			return slices.ContainsFunc(result.Outcomes, func(o health.Outcome) bool { return o.Name == check.Name && o.State != health.Healthy })
		})
	})
}
