package releases

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// recordWithin is how old a stamp or a creation may be when it is first seen. Nobody has watched how an older one went.
const recordWithin = time.Hour

// Bound names a limit whose reaching costs evidence.
type Bound string

// The bounds.
const (
	BoundRollouts Bound = "rollouts"
	BoundReleases Bound = "releases"
	BoundStamp    Bound = "stamp"
	BoundShared   Bound = "shared"
)

// Ledger turns what happens to a fleet into verdicts on releases. It has no clock, and reads and writes nothing itself.
// It is not safe for concurrent use.
type Ledger struct {
	// Reached is told of each rollout or release that a bound costs.
	Reached func(Bound)

	records map[key]*record
	members map[memberName]*member
	// created holds the members that are new, and have had no rollout.
	created map[key]sets.Set[*member]
	fleet   fleet
	// minBroken and watchFor are the settings by which the records were last judged.
	minBroken int32
	watchFor  time.Duration
}

// memberName tells a Shoot from a ManagedResource of the same name.
type memberName struct {
	object string
	shoot  bool
}

func nameOf(object string, peers v1alpha1.ReleaseID) memberName {
	return memberName{object, peers.Provider != ""}
}

// NewLedger returns an empty ledger.
func NewLedger(reached func(Bound)) *Ledger {
	return &Ledger{Reached: reached, records: map[key]*record{}, members: map[memberName]*member{}, created: map[key]sets.Set[*member]{}, fleet: fleet{}}
}

// Restore takes up a stored record. If the ledger has one of that release, it adds the rollouts that this lacks.
func (l *Ledger) Restore(stored v1alpha1.ReleaseRecord) {
	restored := newRecord(stored)
	present := l.records[restored.key]
	if present == nil {
		l.records[restored.key] = restored
		return
	}
	for _, w := range restored.watches {
		if !present.add(w) {
			l.Reached(BoundRollouts)
		}
	}
}

// Forget drops the evidence on a release.
func (l *Ledger) Forget(id v1alpha1.ReleaseID) { delete(l.records, unique.Make(id)) }

// Clear sets an operator's word on a release, or with nil takes it back.
func (l *Ledger) Clear(id v1alpha1.ReleaseID, clearance *v1alpha1.Clearance) {
	if r := l.records[unique.Make(id)]; r != nil {
		r.Cleared, r.Counts = clearance.DeepCopy(), nil
		r.touch(true)
	}
}

// Record returns the evidence on a release as it is to be stored.
func (l *Ledger) Record(id v1alpha1.ReleaseID) (_ v1alpha1.ReleaseRecord, found bool) {
	if r := l.records[unique.Make(id)]; r != nil {
		return r.stored(), true
	}
	return v1alpha1.ReleaseRecord{}, false
}

// See takes the next version of an object. It must be given every version that has a new stamp.
func (l *Ledger) See(seen Member, now time.Time) {
	name := nameOf(seen.Object, seen.Peers)
	m, known := l.members[name]
	if !known {
		m = &member{object: seen.Object}
		l.members[name] = m
	}
	l.fleet.count(m, -1)
	defer func() { l.fleet.count(m, 1) }()
	l.forgetCreation(m)

	rolled := seen.Created
	if !seen.Stamp.At.IsZero() {
		rolled = seen.Stamp.At.Time
	}
	isNew, isRecent := !known || !rolled.Equal(m.rolled) || seen.Stamp.Generation != m.stamped, now.Sub(rolled).Abs() <= recordWithin
	if isNew || seen.State != m.state || seen.Generation != m.generation {
		l.alert(m)
	}
	if seen.State == health.Unhealthy && m.state != health.Unhealthy {
		// A fault without a date that was there from the start counts as an old one.
		if m.fell = seen.UnhealthySince; m.fell.IsZero() && known {
			m.fell = now
		}
	}
	switch {
	case isNew && (!isRecent || seen.State == health.Healthy):
		m.settled = rolled
	case isNew:
		m.settled = time.Time{}
	case m.settled.IsZero() && seen.State == health.Healthy:
		m.settled = now
	}
	m.peers, m.project, m.region, m.segment = unique.Make(seen.Peers), unique.Make(seen.Project), unique.Make(seen.Region), unique.Make(seen.Segment)
	m.rolled, m.stamped, m.generation, m.state = rolled, seen.Stamp.Generation, seen.Generation, seen.State

	if isRecent && seen.Stamp.At.IsZero() {
		if l.created[m.peers] == nil {
			l.created[m.peers] = sets.New[*member]()
		}
		l.created[m.peers].Insert(m)
	}
	if isNew {
		l.supersede(m, seen.Brought)
	}
	if isNew && isRecent {
		if seen.Stamp.Omitted > 0 {
			l.Reached(BoundStamp)
		}
		for _, brought := range seen.Brought {
			l.take(m, seen.Stamp, brought, known)
		}
	}
	m.taken = slices.DeleteFunc(m.taken, func(release key) bool { return l.records[release] == nil })
	m.on = append(m.on[:0], m.taken...)
	for _, id := range seen.Runs {
		if release := unique.Make(id); !m.isOn(release) {
			m.on = append(m.on, release)
		}
	}
}

// Gone takes note that an object is deleted.
func (l *Ledger) Gone(object string, peers v1alpha1.ReleaseID) {
	name := nameOf(object, peers)
	if m := l.members[name]; m != nil {
		l.fleet.count(m, -1)
		l.forgetCreation(m)
		m.gone = true
		l.alert(m)
		delete(l.members, name)
	}
}

// alert makes the member's rollouts due.
func (l *Ledger) alert(m *member) {
	m.version++
	for _, release := range m.taken {
		if r := l.records[release]; r != nil {
			r.wake = time.Time{}
		}
	}
}

func (l *Ledger) forgetCreation(m *member) {
	if delete(l.created[m.peers], m); len(l.created[m.peers]) == 0 {
		delete(l.created, m.peers)
	}
}

// take records a rollout. witnessed is false if its stamp was there already when the ledger first saw the object.
func (l *Ledger) take(m *member, stamp v1alpha1.Rollout, brought Brought, witnessed bool) {
	release := unique.Make(brought.ID)
	r := l.records[release]
	if r == nil {
		r = l.open(brought.ID, brought.Fields)
	}
	if !slices.Contains(m.taken, release) {
		m.taken = append(m.taken, release)
	}
	// The last leader may have counted it, and found no room to list it.
	if witnessed || stamp.At.After(r.Archive.Until.Time) {
		l.list(r, m, v1alpha1.ReleaseRollout{To: brought.To, At: stamp.At, Before: stamp.Before, Generation: stamp.Generation})
	}
}

// open starts the record of a release.
func (l *Ledger) open(id v1alpha1.ReleaseID, fields string) *record {
	r := newRecord(v1alpha1.ReleaseRecord{Name: l.freeName(id), ReleaseID: id, ReleaseFindings: v1alpha1.ReleaseFindings{Fields: fields}})
	l.records[r.key] = r
	return r
}

func (l *Ledger) list(r *record, m *member, rollout v1alpha1.ReleaseRollout) {
	rollout.Object, rollout.Project, rollout.Segment, rollout.Outcome = m.object, hash(m.project.Value()), m.segment.Value(), v1alpha1.OutcomePending
	if !r.add(&watch{ReleaseRollout: rollout, member: m}) {
		l.Reached(BoundRollouts)
	}
}

// supersede marks the earlier configurations of the workloads that get a new one. A hash cannot tell whether the new one
// keeps them.
func (l *Ledger) supersede(m *member, brought []Brought) {
	reconfigured := sets.New[string]()
	for _, b := range brought {
		if b.ID.Configuration != "" {
			reconfigured.Insert(b.To)
		}
	}
	if len(reconfigured) == 0 {
		return
	}
	for _, r := range l.records {
		if r.peers != m.peers || r.Configuration == "" {
			continue
		}
		for _, w := range r.watches {
			if w.Object == m.object && reconfigured.Has(w.To) && w.Generation < m.stamped && isOpen(&w.ReleaseRollout) && !w.Superseded {
				if w.Superseded = true; w.State == string(health.Healthy) {
					leave(&w.ReleaseRollout)
				}
				r.touch(false)
			}
		}
	}
}

// freeName keeps a tenant from taking a release's name with a version that it has made up to have the same hash.
func (l *Ledger) freeName(id v1alpha1.ReleaseID) string {
	name := Name(id)
	for _, r := range l.records {
		if r.Name == name {
			return name + "-" + hash(name, id.Workload, id.Image, id.Kubernetes, id.Configuration)
		}
	}
	return name
}

// Summary returns the records that matter most, for the policy's status. A replica or command line of format version 1
// draws its own verdicts, so it is given as many broken rollouts as that takes.
func (l *Ledger) Summary() []v1alpha1.ReleaseRecord {
	const mostRecords = 50
	room := MostRollouts
	records := make([]*v1alpha1.ReleaseRecord, 0, len(l.records))
	for _, r := range l.records {
		records = append(records, new(withShared(r.counted())))
	}
	slices.SortFunc(records, ByImportance)
	var summary []v1alpha1.ReleaseRecord
	for _, inForce := range records[:min(len(records), mostRecords)] {
		r, s := l.records[unique.Make(inForce.ReleaseID)], *inForce.DeepCopy()
		s.Shared, s.Archive = nil, v1alpha1.ReleaseArchive{Until: s.LastRollout, Proven: s.Counts.Proven}
		for _, w := range r.watches {
			if importance[r.Verdict] > 0 && w.Outcome == v1alpha1.OutcomeBroken && room > 0 && len(s.Rollouts) < int(l.minBroken) &&
				isCleared(r.Cleared, &w.ReleaseRollout) == (r.Verdict == v1alpha1.ReleaseCleared) &&
				!slices.ContainsFunc(s.Rollouts, func(other v1alpha1.ReleaseRollout) bool { return other.Project == w.Project }) {
				rollout := w.ReleaseRollout
				rollout.InOutage = r.Verdict == v1alpha1.ReleaseSuspect
				s.Rollouts, room = append(s.Rollouts, rollout), room-1
			}
		}
		summary = append(summary, s)
	}
	return summary
}

// ByImportance orders records by their verdicts, and then from the newest to the oldest.
func ByImportance(a, b *v1alpha1.ReleaseRecord) int {
	return cmp.Or(cmp.Compare(importance[b.Verdict], importance[a.Verdict]), b.LastRollout.Compare(a.LastRollout.Time), cmp.Compare(a.Name, b.Name))
}

// importance ranks the verdicts. Proven and Unproven have none.
var importance = map[v1alpha1.ReleaseVerdict]int{v1alpha1.ReleaseBad: 4, v1alpha1.ReleaseFailing: 3, v1alpha1.ReleaseSuspect: 2, v1alpha1.ReleaseCleared: 1}
