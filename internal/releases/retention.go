package releases

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	// MostReleases is how many records there may be of releases that have been taken here.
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
	own := 0
	for _, r := range l.records {
		if l.hasExpired(withShared(r.ReleaseRecord), now) {
			drop(r)
		} else if r.isOwn() {
			own++
		}
	}
	if excess := own - MostReleases; excess > 0 {
		for _, r := range l.leastNeededFirst()[:excess] {
			drop(r)
			l.Reached(BoundReleases)
		}
	}
	return dropped
}

func (l *Ledger) hasExpired(inForce v1alpha1.ReleaseRecord, now time.Time) bool {
	keep := max(keepQuiet, l.watchFor)
	if importance[inForce.Verdict] > 0 || inForce.Counts.Broken > inForce.Counts.Proven {
		keep = max(keep, keepHarmful)
	}
	return now.Sub(inForce.LastRollout.Time) > keep
}

// ownNewestFirst returns the records of the releases that have been taken here.
func (l *Ledger) ownNewestFirst() []*record {
	records := slices.DeleteFunc(slices.Collect(maps.Values(l.records)), func(r *record) bool { return !r.isOwn() })
	slices.SortFunc(records, func(a, b *record) int {
		return cmp.Or(b.LastRollout.Compare(a.LastRollout.Time), cmp.Compare(a.Name, b.Name))
	})
	return records
}

// leastNeededFirst orders those so that a new release always finds room, and one tenant's flood displaces only its own.
func (l *Ledger) leastNeededFirst() []*record {
	const flood, settled, pending, held = 0, 1, 2, 3
	records := l.ownNewestFirst()
	need, own := make(map[*record]int, len(records)), map[string]int{}
	for _, r := range records {
		need[r] = settled
		if r.counted().Counts.Pending > 0 {
			need[r] = pending
		}
		if IsHeld(withShared(r.ReleaseRecord).Verdict) {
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
