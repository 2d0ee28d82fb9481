package shoot

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
)

// New nodes cannot join a cluster whose control plane is down. For any other fault they may be the cure.
var unhealthyNodeRoll = rule{
	ID: "unhealthy-node-roll", Default: gate.Deny, Class: gate.Health,
	Description: "A pool's nodes would be replaced while `APIServerAvailable` or `ControlPlaneHealthy` is False. Other False or Unknown gating conditions warn",
	Check:       checkUnhealthyNodeRoll,
}

func checkUnhealthyNodeRoll(_ context.Context, u *update) []gate.Finding {
	faults := faultsIn(u.Env, u.Old.Status.Conditions, "")
	if len(faults) == 0 {
		return nil
	}
	var (
		pools           []string
		repair, upgrade bool
		suspects        = rollout.SuspectsOf(u.Old, status.FalseSince(u.Old.Status.Conditions...))
	)
	for _, pool := range u.Pools {
		if cause, replaced := pool.replacesNodes(); replaced {
			pools = append(pools, fmt.Sprintf("%q (%s)", pool.name, cause))
			repair = repair || suspects.Has(pool.name)
			upgrade = upgrade || compareMinor(pool.old.kubernetes, pool.new.kubernetes) < 0
		}
	}
	if len(pools) == 0 || repair && !upgrade {
		return nil
	}

	roll := fmt.Sprintf("%s the nodes of %s %s", u.ThisUpdate("replaces", "replace"), text.Plural(len(pools), "pool", "pools"), text.List(pools))
	finding := gate.Finding{Object: key(u.New), Field: "spec.provider.workers"}
	if down, others := partition(faults, keepsNodesOut); down != "" {
		finding.Message = fmt.Sprintf("%s while %s. New nodes could not join, so repair the control plane first.", roll, down)
	} else {
		finding.Message, finding.Unproven = fmt.Sprintf("%s while %s.", roll, others), true
	}
	return []gate.Finding{finding}
}

func keepsNodesOut(f fault) bool {
	return f.proven() && (f.Type == gardencorev1beta1.ShootAPIServerAvailable || f.Type == gardencorev1beta1.ShootControlPlaneHealthy)
}
