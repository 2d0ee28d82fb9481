package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// suspectFor is how long after a rollout a fault may still be its doing. Without such a bound, the workload that every
// release changes would pass as a repair for ever.
const suspectFor = 24 * time.Hour

// Suspects names the workloads or pools whose rollout may have caused a fault. Changing one of them counts as a repair.
type Suspects []string

// SuspectsOf returns what was rolled since the stored object was last healthy, unless the fault began long after.
func SuspectsOf(old metav1.Object, unhealthySince time.Time) Suspects {
	stamp := StampOn(old)
	if !stamp.At.IsZero() && unhealthySince.After(stamp.At.Add(suspectFor)) {
		return nil
	}
	return stamp.Rolled
}

// Has reports whether the workload or pool is a suspect. All are, if it is not known what was rolled.
func (s Suspects) Has(name string) bool {
	return slices.Contains(s, name) || slices.Contains(s, v1alpha1.RolledUnknown)
}

// IsRollback reports whether the release is one that the stamp's rollout, or one shortly before it, has left.
func IsRollback(stamp v1alpha1.Rollout, release v1alpha1.Release) bool {
	return slices.Contains(stamp.Left, release)
}

// rollbackTargets returns the releases to which a return will be a rollback after this change. What a rollback itself
// replaces is not among them, or a second try of the broken release would pass as a rollback too.
func rollbackTargets(last v1alpha1.Rollout, change Change) []v1alpha1.Release {
	touches := func(list []v1alpha1.Release, part string) bool {
		return slices.ContainsFunc(list, func(r v1alpha1.Release) bool { return r.To == part })
	}
	rolledBack := slices.DeleteFunc(slices.Clone(change.Brought), func(r v1alpha1.Release) bool { return !IsRollback(last, r) })
	targets := slices.DeleteFunc(slices.Clone(change.Replaced), func(r v1alpha1.Release) bool { return touches(rolledBack, r.To) })
	for _, r := range last.Left {
		if !slices.Contains(change.Brought, r) && !slices.Contains(targets, r) && (change.Before != health.Healthy || !touches(change.Brought, r.To)) {
			targets = append(targets, r)
		}
	}
	return targets
}
