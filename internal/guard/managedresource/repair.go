package managedresource

import (
	"cmp"
	"context"
	"slices"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// isRepair reports whether the update is aimed at one of the unhealthy workloads, or at what the last rollouts have done.
func isRepair(ctx context.Context, u *update, unhealthy []workloadHealth) bool {
	suspects, isUnhealthy := rollout.SuspectsOf(u.Old, u.UnhealthySince(ctx)), map[string]bool{}
	for _, w := range unhealthy {
		isUnhealthy[key(w.Ref())] = true
	}
	touched := workloadsTouchedBy(u, withoutRoutineRuns(ctx, u))
	return slices.ContainsFunc(touched, func(name string) bool { return isUnhealthy[name] || suspects.Has(name) }) || isRollback(ctx, u)
}

// isRollback reports whether the payload is one that was healthy, or a workload returns to an image or a pod template
// that it has had.
func isRollback(ctx context.Context, u *update) bool {
	if u.Record().WasHealthy(u.NewPayload()) {
		return true
	}
	history := u.History()
	brought := u.Images().brought
	wasLeft := func(image guard.Release) bool { return history.IsRollback(image.Release) }
	return slices.ContainsFunc(brought, wasLeft) || slices.ContainsFunc(restartedWorkloads(ctx, u), func(ref managedresources.Ref) bool {
		return history.Had(templateDigest(u.New, u.After.Find(ref)))
	})
}

// possibleCure says why an update that is no evident repair may be one all the same. It is empty only if the update
// changes nothing but healthy workloads and what their pods reference. Whatever else it changes, such as a Role, a
// NetworkPolicy or a ConfigMap that is read through the API, may be what the fault is about.
func possibleCure(ctx context.Context, u *update) string {
	ofHealthy := map[string]bool{}
	for _, w := range u.Workloads(ctx) {
		if w.State != health.Healthy || isOperated(u, w.Ref()) {
			continue
		}
		ofHealthy[key(w.Ref())] = true
		for _, obj := range []*managedresources.Object{w.Object, cmp.Or(u.After.Find(w.Ref()), w.Object)} {
			for _, ref := range workload.References(obj.Unstructured) {
				ofHealthy[key(ref)] = true
			}
		}
	}
	for _, change := range withoutRoutineRuns(ctx, u) {
		removesWorkload := change.New == nil && workload.Is(u.Policy, change.Ref().GroupVersionKind)
		if removesWorkload || !ofHealthy[key(change.Ref())] {
			return "the change to " + describe(u.New, change.Ref()) + " may be the cure"
		}
	}
	for _, ref := range restartedWorkloads(ctx, u) {
		// One that cannot be read is nil, and so rules out nothing.
		if live, _ := u.Live(ctx, ref); mayHaveRolledLately(u.Old, live, u.Now) {
			return u.History().Gap(u.Now)
		}
	}
	return ""
}

// touchedWorkloads returns the keys of the workloads that the update adds, changes or removes, or of which it does
// so to something that their pods reference.
func touchedWorkloads(u *update) []string { return workloadsTouchedBy(u, u.Changes) }

func workloadsTouchedBy(u *update, changes []managedresources.Change) []string {
	changed := map[string]bool{}
	for _, change := range changes {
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
	return u.restarted.Get(func() []managedresources.Ref {
		candidates := u.RestartCandidates()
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
	})
}
