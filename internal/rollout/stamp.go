// Package rollout reads and makes the stamp, the annotation that records an object's last rollout, and tells from it
// what counts as a repair or a rollback.
package rollout

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// Change is what an update rolls out, and the health of the object that it meets.
type Change struct {
	// Brought are the releases that it introduces, and Replaced those that would undo them.
	Brought, Replaced []v1alpha1.Release
	// Rolled names the workloads or pools that it touches.
	Rolled []string
	// Configurations are the digests of those workloads or pools as they were.
	Configurations []string
	// Upgraded is as in v1alpha1.Rollout.
	Upgraded []v1alpha1.Release
	// Restores is set if it is known to be a rollback as a whole, whatever the last stamp remembers.
	Restores bool

	Before health.State
	// UnhealthySince is zero if the object is healthy, or its fault has no date.
	UnhealthySince time.Time
}

func (c Change) wasHealthy() bool { return c.Before == health.Healthy }

// These keep the stamp below the 256 KiB that all annotations share.
const (
	// most bounds Rolled, and in Left the configurations and the other releases each.
	most = 64
	// mostBrought has room for an image and a configuration of each workload in Rolled.
	mostBrought = 2 * most
)

// NewStamp returns the stamp for a change of the stored object.
func NewStamp(old metav1.Object, history History, change Change, now time.Time) *v1alpha1.Rollout {
	rolled := slices.Clone(change.Rolled)
	if !change.wasHealthy() {
		rolled = append(rolled, SuspectsOf(old, change.UnhealthySince)...)
	}
	slices.Sort(rolled)
	if rolled = slices.Compact(rolled); len(rolled) > most || slices.Contains(rolled, v1alpha1.RolledUnknown) {
		rolled = []string{v1alpha1.RolledUnknown}
	}
	left, superseded := history.rollbackTargets(change)
	listed, unlisted := cutLeft(left)
	brought := min(len(change.Brought), mostBrought)
	return &v1alpha1.Rollout{
		At: metav1.NewTime(now), Before: string(change.Before), Generation: old.GetGeneration(),
		Brought: change.Brought[:brought], Omitted: len(change.Brought) - brought, Left: listed, Rolled: rolled,
		Earlier: history.earlierAfter(change, slices.Concat(unlisted, superseded), now), Upgraded: change.Upgraded[:min(len(change.Upgraded), most)],
	}
}

// cutLeft counts configurations apart, so that neither they nor images can crowd out the other.
func cutLeft(left []v1alpha1.Release) (listed, unlisted []v1alpha1.Release) {
	counts := map[bool]int{}
	for _, r := range left {
		if counts[isConfiguration(r)]++; counts[isConfiguration(r)] <= most {
			listed = append(listed, r)
		} else {
			unlisted = append(unlisted, r)
		}
	}
	return listed, unlisted
}

// BlindStamp records a rollout whose content is not known. Any update may then be its revert.
func BlindStamp(now time.Time) *v1alpha1.Rollout {
	return &v1alpha1.Rollout{At: metav1.NewTime(now), Before: string(health.Unknown), Rolled: []string{v1alpha1.RolledUnknown}}
}

// IsBlind reports whether the stamp is one of BlindStamp's.
func IsBlind(stamp v1alpha1.Rollout) bool {
	return stamp.Before == string(health.Unknown) && slices.Contains(stamp.Rolled, v1alpha1.RolledUnknown)
}

// StampOn reads an object's stamp. It is empty if it is missing or garbled.
func StampOn(obj metav1.Object) v1alpha1.Rollout {
	var stamp v1alpha1.Rollout
	if encoded := obj.GetAnnotations()[v1alpha1.AnnotationRollout]; encoded == "" || json.Unmarshal([]byte(encoded), &stamp) != nil {
		return v1alpha1.Rollout{}
	}
	return stamp
}

// BelongsTo reports whether the stamp can be the object's own, and did not come with a manifest copied from another.
func BelongsTo(stamp v1alpha1.Rollout, obj metav1.Object) bool {
	return stamp.Generation > 0 && stamp.Generation <= obj.GetGeneration() && !stamp.At.Time.Before(obj.GetCreationTimestamp().Time)
}
