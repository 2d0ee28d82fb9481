package status

import (
	"context"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
)

// OfShoot reports UpgradeAllowed. It belongs in status.constraints: among the conditions, Gardener would count it
// towards the Shoot's health, and then delete it.
func OfShoot(ctx context.Context, g *gate.Gate, shoot *gardencorev1beta1.Shoot) Report {
	verdict := g.JudgeUpgrade(ctx, shoot)
	c := gardencorev1beta1.Condition{
		Type: v1alpha1.ConstraintUpgradeAllowed, Status: gardencorev1beta1.ConditionTrue,
		Reason: "Allowed", Message: "A minor upgrade would be admitted.",
	}
	if warnings := verdict.Lines(gate.Warn); !verdict.Allowed() {
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionFalse, "Denied", strings.Join(verdict.Lines(gate.Deny), " ")
		for _, f := range verdict.Findings {
			if f.Action == gate.Deny {
				c.Codes = append(c.Codes, f.Codes...)
			}
		}
	} else if len(warnings) > 0 {
		c.Reason, c.Message = "AllowedWithWarnings", c.Message+" "+strings.Join(warnings, " ")
	}
	report := Report{State: health.Shoot(shoot).State, Recheck: g.NextChange(shoot)}
	report.add(shoot.Status.Constraints, c, g.Now)
	return report
}

// shootTypes are gardenlet's. Gardener takes every other condition of a Shoot to be its Seed's.
var shootTypes = []gardencorev1beta1.ConditionType{
	gardencorev1beta1.ShootAPIServerAvailable, gardencorev1beta1.ShootControlPlaneHealthy, gardencorev1beta1.ShootObservabilityComponentsHealthy,
	gardencorev1beta1.ShootEveryNodeReady, gardencorev1beta1.ShootSystemComponentsHealthy,
}

// WithSeedConditions returns the Shoot's conditions followed by those of the Seed that it is registered as, which may
// be nil, and the value for healthgate.dev/seed-conditions. Gardener's own controller arrives at the same list, except
// that it also deletes what third parties have written. healthgate removes only the types that it has recorded.
func WithSeedConditions(shoot *gardencorev1beta1.Shoot, seed *gardencorev1beta1.Seed) (conditions []gardencorev1beta1.Condition, copied string) {
	var current []gardencorev1beta1.Condition
	if seed != nil {
		current = seed.Status.Conditions
	}
	recorded := strings.Split(shoot.Annotations[v1alpha1.AnnotationSeedConditions], ",")
	for _, c := range shoot.Status.Conditions {
		switch own, fromSeed := slices.Contains(shootTypes, c.Type), has(current, c.Type); {
		case own && fromSeed:
			conditions = append(conditions, health.FindCondition(current, c.Type))
		case own, !fromSeed && !slices.Contains(recorded, string(c.Type)):
			conditions = append(conditions, c)
		}
	}
	var types []string
	for _, c := range current {
		if !has(conditions, c.Type) {
			conditions, types = append(conditions, c), append(types, string(c.Type))
		}
	}
	return conditions, strings.Join(types, ",")
}
