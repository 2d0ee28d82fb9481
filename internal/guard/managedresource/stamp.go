package managedresource

import (
	"context"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/rollout"
)

// Stamp implements guard.Update. A creation gets none, or every workload would count as just rolled, and every change
// to one as a repair.
func (u *update) Stamp(ctx context.Context) *v1alpha1.Rollout {
	switch {
	case u.Creates:
		return nil
	case !u.Complete():
		return rollout.BlindStamp(u.Now)
	case len(u.Changes) == 0 && !u.Relabels():
		return nil
	}
	change := rollout.Change{Rolled: touchedWorkloads(u), Configurations: leftTemplates(u), Before: stateBefore(ctx, u), UnhealthySince: u.UnhealthySince(ctx)}
	for _, release := range u.Releases() {
		change.Brought = append(change.Brought, release.Release)
	}
	change.Restores = u.restores()
	change.Replaced = slices.Concat(u.Images().replaced, u.configurations().reverts)
	return rollout.NewStamp(u.Old, u.History(), change, u.Now)
}

// stateBefore returns the health of the stored ManagedResource by its apply, workloads and checks. Verdicts on releases
// rest on it, so unlike stateOf it leaves out defects and other objects, which say nothing of how its pods ran.
func stateBefore(ctx context.Context, u *update) health.State {
	if health.ApplyIsFailing(u.Old) {
		return health.Unhealthy
	}
	state := health.Healthy
	if u.Old.Status.ObservedGeneration < u.Old.Generation {
		state = health.Progressing // The workloads do not show the last rollout yet.
	}
	for _, w := range u.Workloads(ctx) {
		if w.State != health.Suspended {
			state = health.Worse(state, w.State)
		}
	}
	for _, result := range u.CheckResults(ctx) {
		state = health.Worse(state, provenState(result))
	}
	return state
}
