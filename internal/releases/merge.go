package releases

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

const (
	// MostShared is how many releases may have a shared verdict. Every seed keeps a copy of each.
	MostShared = 1000
	// gardenAsSeed stands for a garden that guards ManagedResources too. No Seed can have that name.
	gardenAsSeed = "(garden)"
)

// Reports are the SeedReports that count, by the names of their seeds. Each has passed CheckReport.
type Reports map[string]*releasesv1alpha1.SeedReportSpec

// Merge draws the garden's verdicts on the rollouts of all seeds, by the same test as for one cluster's. The reports
// are the only store of those rollouts, so it must be given all of them each time.
func (l *Ledger) Merge(reports Reports, spec *v1alpha1.PolicySpec, now time.Time) {
	l.adopt(spec.Releases)
	if len(reports) > 0 {
		reports = maps.Clone(reports)
		reports[gardenAsSeed] = new(l.Report(gardenAsSeed, spec, now))
	}
	groups := map[v1alpha1.ReleaseID][]*hearing{}
	dossiers := l.gather(reports)
	for _, d := range dossiers {
		d.hear(int(spec.Releases.MinBroken), now)
		groups[groupOf(d.record)] = append(groups[groupOf(d.record)], d.hearing)
	}
	for _, hearings := range groups {
		shareBlame(hearings)
	}
	var verdicts []v1alpha1.ReleaseRecord
	for _, d := range dossiers {
		verdict := v1alpha1.ReleaseRecord{Name: d.record.Name, ReleaseID: d.record.ReleaseID, Shared: d.verdict(spec.Releases.MaxUnproven > 0)}
		if !l.hasExpired(withShared(verdict), now) {
			verdicts = append(verdicts, verdict)
		}
	}
	if len(verdicts) > MostShared {
		slices.SortFunc(verdicts, mostSharedFirst)
		verdicts = verdicts[:MostShared]
		l.Reached(BoundShared)
	}
	l.Follow(verdicts, now)
}

// mostSharedFirst puts a release that only one seed knows after the others, so that one tenant's flood displaces none.
func mostSharedFirst(a, b v1alpha1.ReleaseRecord) int {
	return cmp.Or(importance[b.Shared.Verdict]-importance[a.Shared.Verdict], min(len(b.Shared.Seeds), 2)-min(len(a.Shared.Seeds), 2),
		b.Shared.LastRollout.Compare(a.Shared.LastRollout.Time), cmp.Compare(a.Name, b.Name))
}

// dossier is what all seeds say of one release.
type dossier struct {
	// record has the last shared verdict, and gets the rollouts of all seeds if they could lead to a charge.
	record  *record
	hearing *hearing
	last    *v1alpha1.SharedVerdict
	entries []entry
	// setAside are the entries of the last verdict whose seeds have nothing to say now, since their reports do not count.
	setAside []v1alpha1.SeedEvidence
}

type entry struct {
	*releasesv1alpha1.ReportedRelease
	seed string
	// unlisted stands for any cluster of the seed. It is on each release of which the report has only a sample.
	unlisted *member
}

func (l *Ledger) gather(reports Reports) map[v1alpha1.ReleaseID]*dossier {
	dossiers := map[v1alpha1.ReleaseID]*dossier{}
	open := func(id v1alpha1.ReleaseID) *dossier {
		if dossiers[id] == nil {
			d, stored := &dossier{}, v1alpha1.ReleaseRecord{Name: Name(id), ReleaseID: id}
			if r := l.records[unique.Make(id)]; r != nil {
				stored.Name, stored.Cleared, d.last = r.Name, r.Cleared, r.Shared
			}
			if d.last != nil {
				stored.Verdict, stored.HeldIn = d.last.Verdict, d.last.HeldIn
			}
			d.record, dossiers[id] = newRecord(stored), d
		}
		return dossiers[id]
	}
	for _, seed := range slices.Sorted(maps.Keys(reports)) {
		unlisted := &member{}
		for i := range reports[seed].Releases {
			reported := &reports[seed].Releases[i]
			d := open(reported.ReleaseID)
			if d.entries = append(d.entries, entry{reported, seed, unlisted}); reported.Sampled {
				unlisted.on = append(unlisted.on, d.record.key)
			}
		}
	}
	for _, r := range l.records {
		if r.Shared == nil {
			continue
		}
		for _, last := range r.Shared.Seeds {
			// A whole report that lacks the release has forgotten it.
			if report := reports[last.Name]; report != nil && report.Omitted == 0 {
				continue
			}
			if d := open(r.ReleaseID); !slices.ContainsFunc(d.entries, func(e entry) bool { return e.seed == last.Name }) {
				last.SetAside, last.Trying, last.Counts.Pending, last.Counts.Crashing = true, nil, 0, 0
				d.setAside = append(d.setAside, last)
			}
		}
	}
	return dossiers
}

func (d *dossier) hear(minBroken int, now time.Time) {
	failed, present := 0, map[*watch]float64{}
	for _, e := range d.entries {
		failed += int(e.Counts.Broken + e.Counts.Crashing)
	}
	// Nearly all releases are sound, and a landscape has tens of thousands of rollouts.
	if failed >= minBroken {
		for _, e := range d.entries {
			onSeed := &v1alpha1.Clearance{At: e.ClearedAt}
			for _, reported := range e.Rollouts {
				w := &watch{ReleaseRollout: rolloutOf(e.seed, reported), member: e.unlisted}
				// What the garden's clearance covers stays, so that the verdict can say Cleared.
				if !isCleared(onSeed, &w.ReleaseRollout) || isCleared(d.record.Cleared, &w.ReleaseRollout) {
					d.record.insert(w)
					present[w] = float64(reported.PresentBaseline) / 1000
				}
			}
		}
	}
	d.hearing = newHearing(d.record, minBroken, now, func(w *watch) float64 { return present[w] })
}

func rolloutOf(seed string, r releasesv1alpha1.ReportedRollout) v1alpha1.ReleaseRollout {
	return v1alpha1.ReleaseRollout{
		Object: seed + "/" + r.Object, Project: r.Project, Segment: r.Segment, At: r.At, Before: string(health.Healthy), Generation: r.Generation, Outcome: r.Outcome,
		State: r.State, FailedAt: r.FailedAt, BrokenAt: r.BrokenAt, Crashing: r.Crashing, Baseline: r.Baseline, InOutage: r.InOutage, Left: r.Left, Final: r.Final,
	}
}

func (d *dossier) verdict(capped bool) *v1alpha1.SharedVerdict {
	shared := &v1alpha1.SharedVerdict{Seeds: d.setAside}
	if len(d.setAside) > 0 {
		shared.Fields, shared.LastRollout = d.last.Fields, d.last.LastRollout
	}
	for _, e := range d.entries {
		shared.Seeds = append(shared.Seeds, v1alpha1.SeedEvidence{Name: e.seed, Verdict: e.Verdict, Counts: e.Counts, Trying: e.Trying})
		if shared.Fields = cmp.Or(shared.Fields, e.Fields); e.LastRollout.After(shared.LastRollout.Time) {
			shared.LastRollout = e.LastRollout
		}
	}
	slices.SortFunc(shared.Seeds, func(a, b v1alpha1.SeedEvidence) int { return cmp.Compare(a.Name, b.Name) })
	if shared.Counts = d.count(shared.Seeds); !capped || shared.Counts.Proven > 0 {
		for i := range shared.Seeds {
			shared.Seeds[i].Trying = nil
		}
	}

	h := d.hearing
	h.concludeWith(shared.Counts)
	shared.Verdict, shared.HeldIn, shared.With = h.Verdict, h.HeldIn, h.With
	if IsHeld(h.Verdict) || h.Verdict == v1alpha1.ReleaseSuspect {
		shared.FailingSince = h.failingSince()
	}
	// The release itself may be why a seed has fallen silent.
	lostProof := slices.ContainsFunc(d.setAside, func(seed v1alpha1.SeedEvidence) bool { return seed.Counts.Broken > 0 })
	if lostProof && h.Verdict != v1alpha1.ReleaseBad && d.last.Verdict == v1alpha1.ReleaseBad && !isLifted(d.last, h.Cleared) {
		shared.Verdict, shared.HeldIn, shared.With, shared.FailingSince = d.last.Verdict, d.last.HeldIn, d.last.With, d.last.FailingSince
	}
	return shared
}

// count sums up the clusters. A project counts once, so those that no report lists can only be guessed from below.
func (d *dossier) count(seeds []v1alpha1.SeedEvidence) *v1alpha1.ReleaseCounts {
	projects := map[v1alpha1.RolloutOutcome]sets.Set[string]{v1alpha1.OutcomeProven: {}, v1alpha1.OutcomeBroken: {}, v1alpha1.OutcomePending: {}}
	for _, e := range d.entries {
		for i := range e.Rollouts {
			projects[e.Rollouts[i].Outcome].Insert(e.Rollouts[i].Project)
		}
	}
	//nolint:gosec // The reports are bounded.
	sum := &v1alpha1.ReleaseCounts{ProvenProjects: int32(projects[v1alpha1.OutcomeProven].Len()), BrokenProjects: int32(projects[v1alpha1.OutcomeBroken].Len())}
	for _, seed := range seeds {
		c := seed.Counts
		sum.Proven, sum.Pending, sum.Broken, sum.Crashing = sum.Proven+c.Proven, sum.Pending+c.Pending, sum.Broken+c.Broken, sum.Crashing+c.Crashing
		sum.ProvenProjects, sum.BrokenProjects = max(sum.ProvenProjects, c.ProvenProjects), max(sum.BrokenProjects, c.BrokenProjects)
	}
	return sum
}

// failingSince returns the latest time at or after which minBroken projects have failed.
func (h *hearing) failingSince() metav1.Time {
	latest := map[string]time.Time{}
	for _, t := range slices.Concat(h.broken, h.crashing) {
		if at := failedAt(&t.ReleaseRollout); t.failed && at.After(latest[t.Project]) {
			latest[t.Project] = at
		}
	}
	times := slices.SortedFunc(maps.Values(latest), time.Time.Compare)
	return metav1.NewTime(times[max(len(times)-h.minBroken, 0)])
}
