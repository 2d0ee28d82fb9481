package releases

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	// These keep the records far below what etcd takes for one object.
	mostRecords, mostRollouts, mostPerRelease = 200, 2000, 100

	// recordWithin is how old a stamp may be when it is first seen. Nobody has watched how an older rollout went.
	recordWithin = time.Hour
	// archiveAfter is how old a finished rollout must be to be archived. Stamps older than the newest archived one are
	// ignored, so by then they must all have been recorded.
	archiveAfter = 2 * time.Minute
	// A record is kept that long after its last rollout, and longer if the release broke a cluster.
	keepQuiet, keepBroken = 24 * time.Hour, 30 * 24 * time.Hour
)

// Member is a ManagedResource or Shoot, as far as it gives evidence on releases.
type Member struct {
	// Object is namespace/name.
	Object string
	// Peers is the same for all that could take the same releases: an ID with only ManagedResource or Provider.
	Peers v1alpha1.ReleaseID
	// Stamp is its last rollout, and Brought the releases in it that count.
	Stamp   v1alpha1.Rollout
	Brought []v1alpha1.ReleaseID
	// UnhealthySince is when it turned Unhealthy, or zero if it is not.
	UnhealthySince time.Time

	// Project names the tenant that it belongs to.
	Project func(context.Context) (string, error)
	// Observe tells how it does on a release that it has taken.
	Observe func(context.Context, v1alpha1.ReleaseID, v1alpha1.ReleaseRollout) Observation
}

func peersOf(id v1alpha1.ReleaseID) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{ManagedResource: id.ManagedResource, Provider: id.Provider}
}

// Scope is the set of Peers whose members Update needs. Without recent rollouts or broken releases it is empty.
type Scope map[v1alpha1.ReleaseID]bool

// ScopeOf returns the peers of the releases that are still being watched, or have broken a cluster.
func ScopeOf(records []v1alpha1.ReleaseRecord) Scope {
	scope := Scope{}
	for _, record := range records {
		if slices.ContainsFunc(record.Rollouts, isOpen) || hasBroken(record) {
			scope[peersOf(record.ReleaseID)] = true
		}
	}
	return scope
}

// Note adds a member's peers if its last rollout is recent enough to be recorded.
func (s Scope) Note(peers v1alpha1.ReleaseID, lastRollout, now time.Time) {
	if now.Sub(lastRollout).Abs() <= recordWithin {
		s[peers] = true
	}
}

// Update returns the records brought up to date with the members, of which it needs those in the Scope. spec has its
// defaults filled in.
func Update(ctx context.Context, stored []v1alpha1.ReleaseRecord, members []Member, spec v1alpha1.PolicySpec, at time.Time) []v1alpha1.ReleaseRecord {
	u := &updater{spec: spec, now: metav1.NewTime(at).Rfc3339Copy(), records: map[v1alpha1.ReleaseID]*v1alpha1.ReleaseRecord{}, peers: map[v1alpha1.ReleaseID]map[string]Member{}}
	for _, record := range stored {
		u.records[record.ReleaseID] = record.DeepCopy()
		u.rollouts += len(record.Rollouts)
	}
	// If there is no room for all, the same ones are left out every time.
	for _, m := range slices.SortedFunc(slices.Values(members), func(a, b Member) int {
		return cmp.Or(a.Stamp.At.Compare(b.Stamp.At.Time), cmp.Compare(a.Object, b.Object))
	}) {
		if u.peers[m.Peers] == nil {
			u.peers[m.Peers] = map[string]Member{}
		}
		u.peers[m.Peers][m.Object] = m
		for _, id := range m.Brought {
			u.addRollout(ctx, m, id)
		}
	}
	u.observe(ctx)

	var records []v1alpha1.ReleaseRecord
	for _, record := range u.records {
		u.markOutage(record)
		u.archive(record)
		record.Verdict = Summarize(*record, spec.Releases).Verdict
		if idle := at.Sub(record.LastRollout.Time); idle < keepQuiet || idle < keepBroken && hasBroken(*record) {
			records = append(records, *record)
		}
	}
	slices.SortFunc(records, func(a, b v1alpha1.ReleaseRecord) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), b.LastRollout.Compare(a.LastRollout.Time), cmp.Compare(a.Name, b.Name))
	})
	return records[:min(len(records), mostRecords)]
}

func hasBroken(record v1alpha1.ReleaseRecord) bool {
	return slices.ContainsFunc(record.Rollouts, func(r v1alpha1.ReleaseRollout) bool { return r.Outcome == v1alpha1.OutcomeBroken })
}

// weight ranks a record. When there are too many, the lightest are dropped.
func weight(record v1alpha1.ReleaseRecord) int {
	switch {
	case record.Verdict == v1alpha1.ReleaseBad:
		return 2
	case slices.ContainsFunc(record.Rollouts, isOpen):
		return 1
	default:
		return 0
	}
}

type updater struct {
	spec    v1alpha1.PolicySpec
	now     metav1.Time
	records map[v1alpha1.ReleaseID]*v1alpha1.ReleaseRecord
	// peers holds the members by their Peers and Object.
	peers    map[v1alpha1.ReleaseID]map[string]Member
	rollouts int
}

// addRollout adds a member's rollout to the record, unless that has it or has had it.
func (u *updater) addRollout(ctx context.Context, m Member, id v1alpha1.ReleaseID) {
	at := m.Stamp.At
	record := cmp.Or(u.records[id], &v1alpha1.ReleaseRecord{Name: Name(id), ReleaseID: id})
	if u.now.Sub(at.Time).Abs() > recordWithin || !at.After(record.Archive.Until.Time) {
		return
	}
	rollout := v1alpha1.ReleaseRollout{Object: m.Object, At: at, Before: m.Stamp.Before, Generation: m.Stamp.Generation, Outcome: v1alpha1.OutcomePending}

	if i := slices.IndexFunc(record.Rollouts, func(r v1alpha1.ReleaseRollout) bool { return r.Object == m.Object }); i >= 0 {
		earlier := record.Rollouts[i]
		if !at.After(earlier.At.Time) || earlier.Outcome == v1alpha1.OutcomeProven {
			return
		}
		// A second try does not undo the first one's evidence until it is proven.
		if rollout.Project = earlier.Project; earlier.Outcome == v1alpha1.OutcomeBroken && !isCleared(*record, earlier) {
			rollout.Outcome, rollout.BrokenAt, rollout.InOutage = earlier.Outcome, earlier.BrokenAt, earlier.InOutage
		}
		record.Rollouts[i] = rollout
	} else {
		if len(record.Rollouts) >= mostPerRelease || u.rollouts >= mostRollouts {
			return
		}
		project, err := m.Project(ctx)
		if err != nil {
			return // The next update tries again.
		}
		rollout.Project = hash(project)
		record.Rollouts, u.rollouts = append(record.Rollouts, rollout), u.rollouts+1
	}
	if u.records[id] = record; at.After(record.LastRollout.Time) {
		record.LastRollout = at
	}
}

func (u *updater) observe(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(16)
	for id, record := range u.records {
		for i, r := range record.Rollouts {
			if !isOpen(r) {
				continue
			}
			group.Go(func() error {
				seen := Observation{Left: true}
				if m, exists := u.peers[peersOf(id)][r.Object]; exists {
					seen = m.Observe(ctx, id, r)
				}
				advance(&record.Rollouts[i], seen, u.now, u.spec.GracePeriod.Duration)
				return nil
			})
		}
	}
	_ = group.Wait() // None returns an error.
}

// markOutage marks the rollouts that broke while a tenth of the clusters without the release turned Unhealthy too.
func (u *updater) markOutage(record *v1alpha1.ReleaseRecord) {
	if !hasBroken(*record) {
		return
	}
	start, took := u.now.Time, map[string]bool{}
	for _, r := range record.Rollouts {
		if took[r.Object] = true; isOpen(r) && r.At.Time.Before(start) {
			start = r.At.Time
		}
	}
	var others []time.Time
	for _, m := range u.peers[peersOf(record.ReleaseID)] {
		if !took[m.Object] && !slices.Contains(m.Brought, record.ReleaseID) {
			others = append(others, m.UnhealthySince)
		}
	}
	for i, r := range record.Rollouts {
		// The others' conditions may lag by one resync.
		if r.Outcome != v1alpha1.OutcomeBroken || u.now.Sub(r.BrokenAt.Time) > u.spec.SyncPeriod.Duration {
			continue
		}
		fallen := 0
		for _, since := range others {
			if (!since.Before(start) || !since.Before(r.At.Time)) && since.Before(r.BrokenAt.Time) {
				fallen++
			}
		}
		if fallen > 0 && fallen*10 >= len(others) {
			record.Rollouts[i].InOutage = true
		}
	}
}

func (u *updater) archive(record *v1alpha1.ReleaseRecord) {
	archive := &record.Archive
	record.Rollouts = slices.DeleteFunc(record.Rollouts, func(r v1alpha1.ReleaseRollout) bool {
		if r.Outcome == v1alpha1.OutcomePending || r.Outcome == v1alpha1.OutcomeBroken || u.now.Sub(r.At.Time) < archiveAfter {
			return false
		}
		if r.At.After(archive.Until.Time) {
			archive.Until = r.At
		}
		if r.Outcome == v1alpha1.OutcomeProven {
			if archive.Proven++; len(archive.Projects) < mostPerRelease && !slices.Contains(archive.Projects, r.Project) {
				archive.Projects = append(archive.Projects, r.Project)
			}
		}
		return true
	})
}
