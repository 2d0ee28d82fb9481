package preflight

import (
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

// A single replica is no finding: its owner has chosen a short outage, and most clusters have one.
var downtimeExpected = rule{
	id:          "downtime-expected",
	description: "All replicas are on one node without a budget, nothing re-creates a pod, or data is in a local volume",
	needs:       []inventory.Part{inventory.Pods, inventory.Budgets},
	uses:        []inventory.Part{inventory.Volumes},
	check:       checkDowntimeExpected,
}

func checkDowntimeExpected(_ context.Context, u *Upgrade, report func(Risk)) {
	pools := PoolsOf(u.Shoot)
	for _, w := range u.Workloads {
		evicted := pods(w.Pods).evicted()
		// The owner of a Shoot can change nothing about Gardener's components.
		if len(evicted) == 0 || w.OfGardener {
			continue
		}
		risk := Risk{Object: w.Key(), Pools: evicted.pools()}
		switch ready := evicted.where(func(p *inventory.Pod) bool { return p.Ready }); {
		case isBare(w):
			risk.Message = fmt.Sprintf("%s has no controller, so nothing re-creates it after a drain. Run it from a Deployment or a Job, or delete it.", w.Ref)
			report(risk)
		case len(ready) > 1 && ready.onOneNode() && !ready.areGuarded() && !w.Batch && !w.Single:
			risk.Message = fmt.Sprintf("all replicas of %s are on one node, and no budget keeps a drain from evicting them at once. "+
				"Add a PodDisruptionBudget, or spread them with topologySpreadConstraints.%s", w.Ref, ready.looseBudget())
			report(risk)
		}
		// Only a claim shows that the data is meant to last.
		i := slices.IndexFunc(w.Volumes, func(v inventory.Volume) bool { return v.Local && v.Claim != "" })
		if i < 0 && !w.Batch {
			i = slices.IndexFunc(w.Volumes, func(v inventory.Volume) bool { return v.Local })
		}
		if replaced := pools.replace(evicted); i >= 0 && len(replaced) > 0 {
			report(Risk{Object: w.Key(), Field: "volumes", Pools: replaced.pools(), Unproven: w.Volumes[i].Claim == "", Message: fmt.Sprintf(
				"%s writes to the volume %s, which is local (%s), so its data does not leave the node. Back it up, or move it to network storage.",
				w.Ref, nameOf(w.Volumes[i]), w.Volumes[i].Source)})
		}
	}
}

func nameOf(volume inventory.Volume) string {
	if volume.Claim != "" {
		return fmt.Sprintf("%q (claim %q)", text.Shorten(volume.Name), text.Shorten(volume.Claim))
	}
	return fmt.Sprintf("%q", text.Shorten(volume.Name))
}
