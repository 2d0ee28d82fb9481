package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// shootUpdate is an update of a Shoot. Its health is read from the stored Shoot, since an update cannot set status.
type shootUpdate struct {
	*Gate
	old, shoot *gardencorev1beta1.Shoot
	// pools are those that exist before and after.
	pools []poolUpdate
}

func (g *Gate) mayRollShoot(old, shoot *gardencorev1beta1.Shoot) bool {
	return g.Policy.Mode != v1alpha1.ModeOff && old != nil && old.DeletionTimestamp == nil && shoot.DeletionTimestamp == nil
}

func (g *Gate) newShootUpdate(old, shoot *gardencorev1beta1.Shoot) *shootUpdate {
	return &shootUpdate{Gate: g, old: old, shoot: shoot, pools: poolUpdates(old, shoot)}
}

// object names the Shoot in a finding.
func (u *shootUpdate) object() string { return "Shoot/" + u.shoot.Namespace + "/" + u.shoot.Name }

// minorUpgrade words the rise of the control plane's minor version, if there is one.
func (u *shootUpdate) minorUpgrade() (string, bool) {
	from, to := u.old.Spec.Kubernetes.Version, u.shoot.Spec.Kubernetes.Version
	return fmt.Sprintf("%s Kubernetes from %s to %s", u.thisUpdate("upgrades", "upgrade"), word(from), word(to)), compareMinor(from, to) < 0
}

// compareMinor compares two versions without their patch level. Versions that do not parse count as equal.
func compareMinor(a, b string) int {
	if a == b {
		return 0
	}
	first, errFirst := semver.NewVersion(a)
	second, errSecond := semver.NewVersion(b)
	if errFirst != nil || errSecond != nil {
		return 0
	}
	return slices.Compare([]uint64{first.Major(), first.Minor()}, []uint64{second.Major(), second.Minor()})
}

// gatingConditions are the only conditions that can hold a Shoot's update.
var gatingConditions = []gardencorev1beta1.ConditionType{
	gardencorev1beta1.ShootAPIServerAvailable,
	gardencorev1beta1.ShootControlPlaneHealthy,
	gardencorev1beta1.ShootEveryNodeReady,
	gardencorev1beta1.ShootSystemComponentsHealthy,
	gardencorev1beta1.GardenletReady,
	gardencorev1beta1.SeedSystemComponentsHealthy,
}

// fault is a gating condition that is Unknown, or has been False for longer than the grace period.
type fault struct {
	gardencorev1beta1.Condition
	// text completes a sentence that ends in "while".
	text string
}

func (f fault) proven() bool { return f.Status == gardencorev1beta1.ConditionFalse }

// faults picks them from conditions. owner is put after each type, as in ` of Seed "a"`.
func (g *Gate) faults(conditions []gardencorev1beta1.Condition, owner string) []fault {
	var faults []fault
	for _, c := range conditions {
		switch {
		case !slices.Contains(gatingConditions, c.Type):
		case c.Status == gardencorev1beta1.ConditionUnknown:
			faults = append(faults, fault{c, fmt.Sprintf("%s%s is Unknown", c.Type, owner)})
		case c.Status == gardencorev1beta1.ConditionFalse && g.pastGrace(c.LastTransitionTime.Time):
			text := fmt.Sprintf("%s%s has been False %s", c.Type, owner, g.lasting(c.LastTransitionTime.Time))
			if c.Reason != "" {
				text += " (" + word(c.Reason) + ")"
			}
			faults = append(faults, fault{c, text})
		}
	}
	return faults
}

// partition words the faults that pass the test, and the others. Either text is empty if there are none.
func partition(faults []fault, test func(fault) bool) (passed, others string) {
	texts := map[bool][]string{}
	for _, f := range faults {
		texts[test(f)] = append(texts[test(f)], f.text)
	}
	return list(texts[true]), list(texts[false])
}

// illSince returns when the first of the Shoot's False conditions turned so, or zero.
func (u *shootUpdate) illSince() time.Time { return firstFalse(u.old.Status.Conditions) }

func firstFalse(conditions []gardencorev1beta1.Condition) time.Time {
	var times []time.Time
	for _, c := range conditions {
		if c.Status == gardencorev1beta1.ConditionFalse {
			times = append(times, c.LastTransitionTime.Time)
		}
	}
	return earliest(times)
}
