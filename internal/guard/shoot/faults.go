package shoot

import (
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/text"
)

// gatingConditions are the only conditions that can hold a Shoot's update.
var gatingConditions = []gardencorev1beta1.ConditionType{
	gardencorev1beta1.ShootAPIServerAvailable,
	gardencorev1beta1.ShootControlPlaneHealthy,
	gardencorev1beta1.ShootEveryNodeReady,
	gardencorev1beta1.ShootSystemComponentsHealthy,
	gardencorev1beta1.GardenletReady,
	gardencorev1beta1.SeedSystemComponentsHealthy,
}

// fault is a gating condition that is Unknown, is a pardoned outage, or has been False for longer than the grace period.
type fault struct {
	gardencorev1beta1.Condition
	// clause completes a sentence that ends in "while".
	clause string
}

func (f fault) proven() bool { return f.Status == gardencorev1beta1.ConditionFalse }

// faultsIn picks the faults from conditions. owner is put after each type in its clause, as in ` of Seed "a"`.
func faultsIn(env *guard.Env, conditions []gardencorev1beta1.Condition, owner string) []fault {
	var faults []fault
	for _, c := range conditions {
		switch {
		case !slices.Contains(gatingConditions, c.Type):
		case c.Status == gardencorev1beta1.ConditionUnknown:
			faults = append(faults, fault{c, fmt.Sprintf("%s%s is Unknown", c.Type, owner)})
		case isPardonedOutage(c):
			faults = append(faults, fault{c, fmt.Sprintf("%s%s is Progressing with the reason %s", c.Type, owner, c.Reason)})
		case c.Status == gardencorev1beta1.ConditionFalse && env.PastGrace(c.LastTransitionTime.Time):
			clause := fmt.Sprintf("%s%s has been False %s", c.Type, owner, env.Lasting(c.LastTransitionTime.Time))
			if c.Reason != "" {
				clause += " (" + text.Word(c.Reason) + ")"
			}
			faults = append(faults, fault{c, clause})
		}
	}
	return faults
}

// partition joins the clauses of the faults that pass the test, and those of the others. Either may be empty.
func partition(faults []fault, test func(fault) bool) (passed, others string) {
	clauses := map[bool][]string{}
	for _, f := range faults {
		clauses[test(f)] = append(clauses[test(f)], f.clause)
	}
	return text.List(clauses[true]), text.List(clauses[false])
}
