package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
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
