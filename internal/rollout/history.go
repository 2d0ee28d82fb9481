package rollout

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Remembered is how long, at least, a return to something that an object has left counts as a rollback.
const Remembered = 24 * time.Hour

// These keep a stamp's history under 12 KiB. Changes of configuration have room of their own, so that they never cause
// a gap in the record of images and pod templates, which would soften the health rules.
const (
	mostDigests       = 512
	mostChangeDigests = 256
	// changeMark starts the digest of a change of configuration.
	changeMark = "~"
)

// Digest stands for one configuration of a workload or pool. It is short, and gives away no value of a payload.
func Digest(part string, configuration []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s", part, configuration))
	return fmt.Sprintf("%x", sum[:5])
}

func isConfiguration(r v1alpha1.Release) bool { return r.Configuration != "" }

// has compares releases without the fields that only describe them.
func has(list []v1alpha1.Release, release v1alpha1.Release) bool {
	return slices.ContainsFunc(list, func(r v1alpha1.Release) bool {
		r.Fields, r.As = release.Fields, release.As
		return r == release
	})
}

func releaseDigest(r v1alpha1.Release) string {
	if isConfiguration(r) {
		return changeMark + Digest(r.To, []byte(r.Configuration))
	}
	return Digest(r.To, fmt.Appendf(nil, "%q %q", r.Image, r.Kubernetes))
}

// History is what a stored object has run before.
type History struct {
	// Last is the object's stamp.
	Last v1alpha1.Rollout
	// Unseen is a time after which no rollout has gone unstamped. It is zero if none has since the stamp.
	Unseen time.Time
}

// HistoryOf returns what the object's stamp tells.
func HistoryOf(old metav1.Object) History { return History{Last: StampOn(old)} }

// Had reports whether the object has left the configuration with that digest.
func (h History) Had(digest string) bool {
	return slices.ContainsFunc(h.Last.Earlier, func(e v1alpha1.Earlier) bool { return slices.Contains(e.Digests, digest) })
}

// IsRollback reports whether the release is one that the object has left.
func (h History) IsRollback(release v1alpha1.Release) bool {
	return has(h.Last.Left, release) || h.Had(releaseDigest(release))
}

// Gap says why any update may be a rollback, if the history of the last 24 hours is incomplete.
func (h History) Gap(now time.Time) string {
	if now.Sub(h.unknownUntil()) > Remembered {
		return ""
	}
	return "not all rollouts of the last 24 hours are on record, so this may be a rollback"
}

// unknownUntil returns when the object last left something that is not on record, or zero.
func (h History) unknownUntil() time.Time {
	times := []time.Time{h.Unseen}
	if IsBlind(h.Last) {
		times = append(times, h.Last.At.Time)
	}
	for _, e := range h.Last.Earlier {
		if slices.Contains(e.Digests, v1alpha1.RolledUnknown) {
			times = append(times, e.Until.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// rollbackTargets returns the releases to which a return will be a rollback after this change: those that it or the
// rollouts just before it have left, and those that it supersedes. What a rollback itself replaces is in neither list,
// or a second try of the broken release would pass as a rollback too.
func (h History) rollbackTargets(change Change) (left, superseded []v1alpha1.Release) {
	// A workload's images and its configuration each have a history of their own.
	touches := func(list []v1alpha1.Release, part v1alpha1.Release) bool {
		return slices.ContainsFunc(list, func(r v1alpha1.Release) bool { return r.To == part.To && isConfiguration(r) == isConfiguration(part) })
	}
	rolledBack := slices.DeleteFunc(slices.Clone(change.Brought), func(r v1alpha1.Release) bool { return !change.Restores && !h.IsRollback(r) })
	left = slices.DeleteFunc(slices.Clone(change.Replaced), func(r v1alpha1.Release) bool { return touches(rolledBack, r) })
	for _, r := range h.Last.Left {
		switch {
		case has(change.Brought, r), has(left, r):
		case change.wasHealthy() && touches(change.Brought, r):
			superseded = append(superseded, r)
		default:
			left = append(left, r)
		}
	}
	return left, superseded
}

// earlierAfter returns the stamp's field Earlier after a change. It also takes the releases that drop out of Left.
func (h History) earlierAfter(change Change, unlisted []v1alpha1.Release, now time.Time) []v1alpha1.Earlier {
	leaving := slices.Clone(change.Configurations)
	for _, r := range unlisted {
		leaving = append(leaving, releaseDigest(r))
	}
	skip := map[string]bool{v1alpha1.RolledUnknown: true}
	for _, r := range change.Brought {
		skip[releaseDigest(r)] = true
	}

	// Go from the newest to the oldest, so that each digest gets its latest time, and the oldest are the ones to go.
	var earlier []v1alpha1.Earlier
	room, changeRoom, unknownUntil := mostDigests, mostChangeDigests, h.unknownUntil()
	for _, e := range slices.Concat([]v1alpha1.Earlier{{Until: metav1.NewTime(now), Digests: leaving}}, h.Last.Earlier) {
		for _, digest := range e.Digests {
			switch {
			case skip[digest], now.Sub(e.Until.Time) > Remembered:
			case strings.HasPrefix(digest, changeMark):
				if changeRoom > 0 {
					earlier, skip[digest], changeRoom = withDigest(earlier, e.Until, digest), true, changeRoom-1
				}
			case room > 0:
				earlier, skip[digest], room = withDigest(earlier, e.Until, digest), true, room-1
			case e.Until.After(unknownUntil):
				unknownUntil = e.Until.Time
			}
		}
	}
	if now.Sub(unknownUntil) <= Remembered {
		earlier = append(earlier, v1alpha1.Earlier{Until: metav1.NewTime(unknownUntil), Digests: []string{v1alpha1.RolledUnknown}})
	}
	return earlier
}

// withDigest lets the rollouts of one clock hour share an entry, which bounds the number of entries.
func withDigest(earlier []v1alpha1.Earlier, until metav1.Time, digest string) []v1alpha1.Earlier {
	if len(earlier) == 0 || !earlier[len(earlier)-1].Until.Truncate(time.Hour).Equal(until.Truncate(time.Hour)) {
		earlier = append(earlier, v1alpha1.Earlier{Until: until})
	}
	last := &earlier[len(earlier)-1]
	last.Digests = append(last.Digests, digest)
	return earlier
}
