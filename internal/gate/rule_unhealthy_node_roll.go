package gate

import (
	"context"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// unhealthy-node-roll: an existing pool's nodes would be replaced while the API server or the control plane is down,
// so that the new ones could not join. Other faults only warn, since new nodes may be their cure.
func (u *shootUpdate) unhealthyNodeRoll(context.Context) []Finding {
	faults := u.faults(u.old.Status.Conditions, "")
	if len(faults) == 0 {
		return nil
	}
	var (
		pools           []string
		repair, upgrade bool
		last            = lastRollout(u.old, u.illSince())
	)
	for _, pool := range u.pools {
		if cause, replaced := pool.replacesNodes(); replaced {
			pools = append(pools, fmt.Sprintf("%q (%s)", pool.name, cause))
			repair = repair || wasRolled(last, pool.name)
			upgrade = upgrade || compareMinor(pool.old.kubernetes, pool.new.kubernetes) < 0
		}
	}
	if len(pools) == 0 || repair && !upgrade {
		return nil
	}

	roll := fmt.Sprintf("%s the nodes of %s %s", u.thisUpdate("replaces", "replace"), plural(len(pools), "pool", "pools"), list(pools))
	finding := Finding{Object: u.object(), Field: "spec.provider.workers"}
	if down, others := partition(faults, keepsNodesOut); down != "" {
		finding.Message = fmt.Sprintf("%s while %s. New nodes could not join, so repair the control plane first.", roll, down)
	} else {
		finding.Message, finding.unproven = fmt.Sprintf("%s while %s.", roll, others), true
	}
	return []Finding{finding}
}

func keepsNodesOut(f fault) bool {
	return f.proven() && (f.Type == gardencorev1beta1.ShootAPIServerAvailable || f.Type == gardencorev1beta1.ShootControlPlaneHealthy)
}
