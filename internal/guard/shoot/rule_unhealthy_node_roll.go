package shoot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
)

// New nodes cannot join a cluster whose control plane is down. For any other fault they may be the cure.
var unhealthyNodeRoll = rule{
	ID: "unhealthy-node-roll", Default: gate.Deny, Class: gate.Health,
	Description: "A pool's nodes would be replaced while the [control plane is down](#shoots). Other faults warn, and so does a change that only may replace nodes",
	Check:       checkUnhealthyNodeRoll,
}

func checkUnhealthyNodeRoll(_ context.Context, u *update) []gate.Finding {
	faults := faultsIn(u.Env, u.Old.Status.Conditions, "")
	if len(faults) == 0 {
		return nil
	}
	down, others := partition(faults, func(f fault) bool { return f.proven() && keepsNodesOut(f.Condition) })
	warn := func(action string) []gate.Finding {
		message := fmt.Sprintf("%s while %s.", action, cmp.Or(down, others))
		return []gate.Finding{{Object: key(u.New), Field: "spec.provider.workers", Message: message, Unproven: true}}
	}

	switch rolls, possible, operation := nodeRolls(u), possibleRolls(u), rollingOperation(u); {
	case isRepair(u, rolls):
		return nil
	case len(rolls) > 0 && down != "":
		finding := gate.Finding{
			Object: key(u.New), Field: "spec.provider.workers",
			Message: fmt.Sprintf("%s %s while %s. New nodes could not join, so repair the control plane first.", u.ThisUpdate("replaces", "replace"), nodesOf(rolls), down),
		}
		// Gardener's maintenance is all or nothing, so a hold without end would stop every security patch.
		finding.Downgrade(u.PastMaxHold("the control plane", controlPlaneDownSince(u.Old)))
		return []gate.Finding{finding}
	case len(rolls) > 0:
		return warn(u.ThisUpdate("replaces ", "replace ") + nodesOf(rolls))
	case len(possible) > 0:
		return warn("this update may replace " + nodesOf(possible))
	case operation != "":
		// It only warns, because expired credentials may be what is wrong.
		return warn(fmt.Sprintf("this update replaces nodes by the operation %s", operation))
	default:
		return nil
	}
}

func nodesOf(rolls []nodeRoll) string {
	names := make([]string, len(rolls))
	for i, roll := range rolls {
		names[i] = roll.String()
	}
	return fmt.Sprintf("the nodes of %s %s", text.Plural(len(rolls), "pool", "pools"), text.List(names))
}

// isRepair reports whether one of the rolls may undo what an earlier one has done. A minor upgrade never does.
func isRepair(u *update, rolls []nodeRoll) bool {
	suspects, history := rollout.SuspectsOf(u.Old, status.FalseSince(u.Old.Status.Conditions...)), u.History()
	returns := func(p pool) bool { return history.Had(p.digest()) }
	upgrades := func(p poolUpdate) bool { return !p.keepsNodes && compareMinor(p.old.kubernetes, p.new.kubernetes) < 0 }
	return !slices.ContainsFunc(u.Pools, upgrades) &&
		slices.ContainsFunc(rolls, func(r nodeRoll) bool { return suspects.Has(r.from.name) || slices.ContainsFunc(r.to, returns) })
}
