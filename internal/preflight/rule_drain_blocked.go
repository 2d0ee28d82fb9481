package preflight

import (
	"context"
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

// Gardener waits for two hours, and then deletes the machine anyway. Others wait for ever.
var drainBlocked = rule{
	id:          "drain-blocked",
	description: "A PodDisruptionBudget allows no eviction, or two of them cover one pod",
	needs:       []inventory.Part{inventory.Pods, inventory.Budgets},
	check:       checkDrainBlocked,
}

func checkDrainBlocked(_ context.Context, u *Upgrade, report func(Risk)) {
	for _, w := range u.Workloads {
		if twice := guarded(w.Pods).where(func(p *inventory.Pod) bool { return len(p.Budgets) > 1 }); len(twice) > 0 {
			var names []string
			for _, b := range twice[0].Budgets {
				names = append(names, fmt.Sprintf("%q", text.Shorten(b.Name)))
			}
			report(Risk{Object: w.Key(), Pools: twice.pools(), Message: fmt.Sprintf(
				"the PodDisruptionBudgets %s cover %s, and the API server evicts no pod that has more than one budget. Delete all but one, or narrow their selectors.",
				text.List(names), twice)})
		}
	}
	for _, b := range u.Budgets {
		if risk, found := blockBy(u, b); found {
			report(risk)
		}
	}
}

// guarded returns the pods for whose eviction the API server looks at budgets.
func guarded(all pods) pods {
	return all.where(func(p *inventory.Pod) bool { return p.IsEvicted() && !p.Pending })
}

// blockBy follows the API server's handler of evictions.
func blockBy(u *Upgrade, b *inventory.Budget) (_ Risk, found bool) {
	if len(b.Manifests) > 0 {
		return blockOfManifests(b)
	}
	unreadyGo := b.LetsUnreadyGo || b.Ready >= b.Desired && b.Desired > 0
	held := guarded(b.Pods).where(func(p *inventory.Pod) bool { return p.Ready || !unreadyGo })
	if b.Allowed > 0 || len(held) == 0 {
		return blockByBarePods(b, held)
	}

	risk := Risk{Object: b.Key(), Field: b.Field, Pools: held.pools()}
	var why string
	switch ill, lasts := illness(u, b); {
	case b.Condition.Reason == policyv1.SyncFailedReason || b.Expected == 0:
		why = "it cannot tell how many pods there should be. Set one of its bounds, and select only pods whose controller has a scale"
	case b.Desired >= b.Expected:
		why = fmt.Sprintf("%s asks for %d of %d. Allow at least one to be unavailable, or add a replica", b.Field, b.Desired, b.Expected)
	case ill:
		why, risk.Unproven = "too few of them are ready. Repair those that are unready or missing, or loosen "+b.Field, !lasts
	default:
		return Risk{}, false
	}
	risk.Message = fmt.Sprintf("%s allows no eviction of %s, so a drain would hang: %s.", b.Ref, held, why)
	return risk, true
}

// blockOfManifests goes by the replicas in files. That is no proof, since an autoscaler may run more.
func blockOfManifests(b *inventory.Budget) (_ Risk, found bool) {
	var names []string
	for _, w := range b.Manifests {
		names = append(names, w.String())
	}
	return Risk{Object: b.Key(), Field: b.Field, Unproven: true, Message: fmt.Sprintf(
		"%s allows no eviction of the pods of %s with the replicas in the files, so a drain would hang: %s asks for %d of %d. Allow at least one to be unavailable, or add a replica.",
		b.Ref, text.List(names), b.Field, b.Desired, b.Expected)}, b.Expected > 0 && b.Desired >= b.Expected
}

// blockByBarePods finds a budget that allows an eviction now, but that the drains use up for good.
func blockByBarePods(b *inventory.Budget, held pods) (_ Risk, found bool) {
	bare := held.where(func(p *inventory.Pod) bool { return isBare(p.Workload) })
	return Risk{Object: b.Key(), Field: b.Field, Pools: bare.pools(), Message: fmt.Sprintf(
		"%s asks for %d to stay, and nothing re-creates %s, so a drain would hang once the first have gone. Run them from a controller, or delete the budget.",
		b.Ref, b.Desired, bare)}, len(bare) > 0 && len(b.Pods)-len(bare) < b.Desired
}

// illness tells a budget that is used up by a fault from one that is used up for a moment, as by every rollout.
func illness(u *Upgrade, b *inventory.Budget) (ill, lasts bool) {
	unready := pods(b.Pods).where(func(p *inventory.Pod) bool { return !p.Ready && !p.Terminating })
	// A slow rollout can use a budget up for long, with one young pod after another.
	if len(unready) == 0 && len(b.Pods) < b.Expected && b.Condition.Status == metav1.ConditionFalse {
		lasts = u.Now.Sub(b.Condition.LastTransitionTime.Time) > u.GracePeriod
	}
	lasts = lasts || slices.ContainsFunc(unready, func(p *inventory.Pod) bool { return u.Now.Sub(p.UnreadySince) > u.GracePeriod })
	// Only the budget's status tells for how long a pod has been missing.
	undated := b.Missing > 0 && b.Condition.Status == ""
	return lasts || undated || slices.ContainsFunc(unready, func(p *inventory.Pod) bool { return p.Stuck }), lasts
}
