package shoot

import (
	"context"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/internal/gate"
)

// A minor upgrade cannot be undone, so it never counts as a repair.
var unhealthyUpgrade = rule{
	ID: "unhealthy-upgrade", Default: gate.Deny, Class: gate.Health,
	Description: "The Kubernetes minor version rises while a gating condition is False, the Shoot's own or that of the Seed it is registered as. Unknown warns, and so does a pardoned outage of the API server",
	Check:       checkUnhealthyUpgrade,
}

func checkUnhealthyUpgrade(ctx context.Context, u *update) []gate.Finding {
	upgrade, rises := minorUpgrade(u)
	if !rises {
		return nil
	}
	var findings []gate.Finding
	faults := faultsIn(u.Env, u.Old.Status.Conditions, "")

	seed, err := u.Cluster.RegisteredSeed(ctx, u.Old)
	if err != nil {
		findings = append(findings, gate.NotChecked("whether the Shoot is a Seed", err))
	}
	if seed != nil {
		// The Shoot's copies of the Seed's conditions may lag behind.
		faults = slices.DeleteFunc(faults, func(f fault) bool {
			return slices.ContainsFunc(seed.Status.Conditions, func(c gardencorev1beta1.Condition) bool { return c.Type == f.Type })
		})
		faults = append(faults, faultsIn(u.Env, seed.Status.Conditions, fmt.Sprintf(" of Seed %q", seed.Name))...)
	}

	finding := gate.Finding{Object: key(u.New), Field: "spec.kubernetes.version"}
	switch proven, unknown := partition(faults, fault.proven); {
	case proven != "":
		finding.Message = fmt.Sprintf("%s while %s. A minor upgrade cannot be undone, so repair the cluster first.", upgrade, proven)
	case unknown != "":
		finding.Message, finding.Unproven = fmt.Sprintf("%s while %s.", upgrade, unknown), true
	default:
		return findings
	}
	return append(findings, finding)
}
