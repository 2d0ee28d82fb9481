package releases

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	// MostReleases is how many records there may be.
	MostReleases = 2000
	// ownReleases is how many releases that no other project has taken a project may keep once that is reached.
	ownReleases = 100

	// A record is kept at least that long after its last rollout, and longer if the release has done harm.
	keepQuiet, keepHarmful = 24 * time.Hour, 30 * 24 * time.Hour
)

// prune drops the records that have expired, and those for which there is no room.
func (l *Ledger) prune(now time.Time) (dropped []v1alpha1.ReleaseID) {
	drop := func(r *record) {
		dropped = append(dropped, r.ReleaseID)
		delete(l.records, r.key)
	}
	for _, r := range l.records {
		keep := max(keepQuiet, l.watchFor)
		if importance[r.Verdict] > 0 || r.Counts.Broken > r.Counts.Proven {
			keep = max(keep, keepHarmful)
		}
		if now.Sub(r.LastRollout.Time) > keep {
			drop(r)
		}
	}
	if excess := len(l.records) - MostReleases; excess > 0 {
		for _, r := range l.leastNeededFirst()[:excess] {
			drop(r)
			l.Reached(BoundReleases)
		}
	}
	return dropped
}

// leastNeededFirst orders the records so that a new release always finds room, and one tenant's flood displaces only
// its own.
func (l *Ledger) leastNeededFirst() []*record {
	const flood, settled, pending, held = 0, 1, 2, 3
	records := slices.SortedFunc(maps.Values(l.records), func(a, b *record) int {
		return cmp.Or(b.LastRollout.Compare(a.LastRollout.Time), cmp.Compare(a.Name, b.Name))
	})
	need, own := make(map[*record]int, len(records)), map[string]int{}
	for _, r := range records {
		need[r] = settled
		if r.Counts.Pending > 0 {
			need[r] = pending
		}
		if IsHeld(r.Verdict) {
			need[r] = held
		}
		if len(r.projects) == 1 {
			if own[r.watches[0].Project]++; own[r.watches[0].Project] > ownReleases {
				need[r] = flood
			}
		}
	}
	slices.Reverse(records)
	slices.SortStableFunc(records, func(a, b *record) int { return cmp.Compare(need[a], need[b]) })
	return records
}
