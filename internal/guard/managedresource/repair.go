package managedresource

import (
	"context"
	"slices"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// isRepair reports whether the update may be the cure for one of the unhealthy workloads, or for what the last
// rollouts have done.
func isRepair(ctx context.Context, u *update, unhealthy []workloadHealth) bool {
	suspects, isUnhealthy := rollout.SuspectsOf(u.Old, u.UnhealthySince(ctx)), map[string]bool{}
	for _, w := range unhealthy {
		isUnhealthy[key(w.Ref())] = true
	}
	return slices.ContainsFunc(touchedWorkloads(u), func(touched string) bool { return isUnhealthy[touched] || suspects.Has(touched) })
}

// touchedWorkloads returns the keys of the workloads that the update adds, changes or removes, or of which it does
// so to something that their pods reference.
func touchedWorkloads(u *update) []string {
	changed := map[string]bool{}
	for _, change := range u.Changes {
		changed[key(change.Ref())] = true
	}
	var touched []string
	for _, obj := range slices.Concat(u.Before.Objects, u.After.Objects) {
		if name := key(obj.Ref()); workload.Is(u.Policy, obj.GroupVersionKind()) && (u.Relabels() || changed[name] ||
			slices.ContainsFunc(workload.References(obj.Unstructured), func(ref managedresources.Ref) bool { return changed[key(ref)] })) {
			touched = append(touched, name)
		}
	}
	slices.Sort(touched)
	return slices.Compact(touched)
}

// restartedWorkloads returns the workloads that the update restarts and that are healthy, or could not be read.
func restartedWorkloads(ctx context.Context, u *update) []managedresources.Ref {
	candidates := slices.DeleteFunc(slices.Clone(u.Changes), func(change managedresources.Change) bool { return !plan.MayRestart(change) })
	refs := make([]managedresources.Ref, len(candidates))
	parallel.Each(candidates, func(i int, change managedresources.Change) {
		live, err := u.Live(ctx, change.Old.Ref())
		if err != nil {
			live = change.Old.Unstructured
		} else if live == nil || health.Of(live, u.Now).State != health.Healthy {
			return
		}
		if u.Restarts(change, live) {
			refs[i] = change.Ref()
		}
	})
	return slices.DeleteFunc(refs, func(ref managedresources.Ref) bool { return ref.Name == "" })
}
