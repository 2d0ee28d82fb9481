package managedresource

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// workloadHealth is a workload of the stored payload, with its live health.
type workloadHealth struct {
	*managedresources.Object
	liveHealth
}

type liveHealth struct {
	health.Status
	// failingSince is before Since for a CronJob, whose every run dates its status anew.
	failingSince time.Time
	mostlyUp     bool
	// err is why the state is Unknown, if the read failed.
	err error
}

// assess takes the result of reading one of the ManagedResource's workloads from its target.
func assess(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, live *unstructured.Unstructured, err error) (h liveHealth) {
	var hasOwnDate bool
	switch {
	case err != nil:
		h.State, h.err = health.Unknown, err
	case live == nil:
		h.State, h.Message = health.Unhealthy, "it is missing"
	default:
		own := workload.Assess(env.Policy, live, env.Now)
		h.Status, hasOwnDate = WithPods(ctx, env, mr, live, own), !own.Since.IsZero()
		h.failingSince, h.mostlyUp = workload.LastSuccess(live), workload.IsMostlyUp(live)
	}
	if h.State != health.Unhealthy {
		return liveHealth{Status: h.Status, err: h.err}
	}
	if !hasOwnDate {
		// A pod's date may be too late: without a readiness probe, it turns Ready at each restart.
		h.Since = status.Earliest(h.Since, reportedUnhealthySince(mr))
	}
	h.failingSince = status.Earliest(h.failingSince, h.Since)
	return h
}

// Workloads returns the stored payload's workloads, but for those that have opted out of health checks.
func (u *update) Workloads(ctx context.Context) []workloadHealth {
	return u.workloads.Get(func() (workloads []workloadHealth) {
		for _, obj := range u.Before.Objects {
			if workload.Counts(u.Policy, obj.Unstructured) && u.Before.Find(obj.Ref()) == obj {
				workloads = append(workloads, workloadHealth{Object: obj})
			}
		}
		parallel.Each(workloads, func(i int, w workloadHealth) {
			live, err := u.Live(ctx, w.Ref())
			workloads[i].liveHealth = assess(ctx, u.Env, u.Old, live, err)
		})
		return workloads
	})
}

// CheckResults returns the results of the policy's checks on the stored ManagedResource.
func (u *update) CheckResults(ctx context.Context) []health.Result {
	return u.checkResults.Get(func() []health.Result { return runChecks(ctx, u.Env, u.Old) })
}

func runChecks(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource) []health.Result {
	checks := policy.Checks(env.Policy.ChecksOf(kinds.ManagedResource.Kind, mr))
	if len(checks) == 0 {
		return nil
	}
	return env.Cluster.RunChecks(ctx, health.Subject{Object: mr, Conditions: status.OwnConditions(mr.Status.Conditions)}, checks, env.Now)
}

// provenState is a result's state without its guesses. The stamp and the health annotation take this, because the
// evidence on releases goes by them.
func provenState(result health.Result) health.State {
	if result.IsGuess() {
		return health.Healthy
	}
	return result.State()
}

// unhealthyWorkloads returns those that are unhealthy, and those that could not be read.
func unhealthyWorkloads(ctx context.Context, u *update) (unhealthy, unread []workloadHealth) {
	for _, w := range u.Workloads(ctx) {
		switch {
		case w.err != nil:
			unread = append(unread, w)
		case w.State == health.Unhealthy:
			unhealthy = append(unhealthy, w)
		}
	}
	return unhealthy, unread
}

// UnhealthySince returns when the stored ManagedResource's present fault began, or zero.
func (u *update) UnhealthySince(ctx context.Context) time.Time {
	return unhealthySince(u.Old, u.Workloads(ctx), u.CheckResults(ctx))
}

func unhealthySince(mr *resourcesv1alpha1.ManagedResource, workloads []workloadHealth, results []health.Result) time.Time {
	since := reportedUnhealthySince(mr)
	for _, w := range workloads {
		since = status.Earliest(since, w.failingSince)
	}
	for _, result := range results {
		since = status.Earliest(since, falseSince(mr, result))
	}
	return since
}

// reportedUnhealthySince returns when healthgate's or Gardener's condition on the objects' health turned False, or zero.
func reportedUnhealthySince(mr *resourcesv1alpha1.ManagedResource) time.Time {
	return status.FalseSince(
		health.FindCondition(mr.Status.Conditions, v1alpha1.ConditionWorkloadsHealthy),
		health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesHealthy),
	)
}

// falseSince dates a result by what its checks look at, or by the stored condition. It is zero unless it is False.
func falseSince(mr *resourcesv1alpha1.ManagedResource, result health.Result) time.Time {
	if result.Status != gardencorev1beta1.ConditionFalse {
		return time.Time{}
	}
	since := status.FalseSince(health.FindCondition(status.OwnConditions(mr.Status.Conditions), result.ConditionType))
	for _, outcome := range result.Outcomes {
		if outcome.State == health.Unhealthy {
			since = status.Earliest(since, outcome.Since)
		}
	}
	return since
}
