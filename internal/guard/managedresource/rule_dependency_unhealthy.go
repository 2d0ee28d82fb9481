package managedresource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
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
			if failsOnlyOnMostlyUp(ctx, u.Env, u.Old, result) {
				finding.Downgrade(mostlyUp)
			}
			finding.Downgrade(possibleCure(ctx, u))
			for _, check := range attached {
				if failsOn(result, check) {
					finding.Downgrade(possibleOperator(u, check.Ref))
				}
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

// failsOnlyOnMostlyUp reports whether all checks that a result fails on look at workloads that are mostly up.
func failsOnlyOnMostlyUp(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, result health.Result) bool {
	assess := func(live *unstructured.Unstructured, _ time.Time) health.Status {
		if workload.IsMostlyUp(live) {
			return health.Status{State: health.Healthy}
		}
		return health.Status{State: health.Unknown}
	}
	var again []health.Check
	for _, check := range env.Policy.ChecksOf(kinds.ManagedResource.Kind, mr) {
		if !failsOn(result, check) {
			continue
		}
		if kind := check.Ref.GroupKind(); !workload.RunsPods(kind) && !workload.IsOperated(kind) {
			return false
		}
		probe := health.ObjectProbe(check.Ref.GroupVersionKind, client.ObjectKey{Namespace: check.Ref.Namespace, Name: check.Ref.Name}, assess)
		again = append(again, health.Check{Target: check.Target, Probe: probe})
	}
	return len(again) > 0 && env.Cluster.RunChecks(ctx, health.Subject{Object: mr}, again, env.Now)[0].State() == health.Healthy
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
			return failsOn(result, check)
		})
	})
}

func failsOn(result health.Result, check policy.Attached) bool {
	return slices.ContainsFunc(result.Outcomes, func(o health.Outcome) bool { return o.Name == check.Name && o.State != health.Healthy })
}
