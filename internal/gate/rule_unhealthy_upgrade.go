package gate

import (
	"context"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// unhealthy-upgrade: the Kubernetes minor version rises while a gating condition is False, the Shoot's own or that of
// the Seed it is registered as. Unknown warns. No repair excuses it, because it cannot be undone.
func (u *shootUpdate) unhealthyUpgrade(ctx context.Context) []Finding {
	upgrade, rises := u.minorUpgrade()
	if !rises {
		return nil
	}
	var findings []Finding
	faults := u.faults(u.old.Status.Conditions, "")

	seed, err := u.Cluster.RegisteredSeed(ctx, u.old)
	if err != nil {
		findings = append(findings, notChecked("whether the Shoot is a Seed", err))
	}
	if seed != nil {
		// The Shoot's copies of the Seed's conditions may lag behind.
		faults = slices.DeleteFunc(faults, func(f fault) bool {
			return slices.ContainsFunc(seed.Status.Conditions, func(c gardencorev1beta1.Condition) bool { return c.Type == f.Type })
		})
		faults = append(faults, u.faults(seed.Status.Conditions, fmt.Sprintf(" of Seed %q", seed.Name))...)
	}

	finding := Finding{Object: u.object(), Field: "spec.kubernetes.version"}
	switch proven, unknown := partition(faults, fault.proven); {
	case proven != "":
		finding.Message = fmt.Sprintf("%s while %s. A minor upgrade cannot be undone, so repair the cluster first.", upgrade, proven)
	case unknown != "":
		finding.Message, finding.unproven = fmt.Sprintf("%s while %s.", upgrade, unknown), true
	default:
		return findings
	}
	return append(findings, finding)
}
