package releases

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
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
		if own := l.Report(gardenAsSeed, spec, now); own != nil {
			reports = maps.Clone(reports)
			reports[gardenAsSeed] = own
		}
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

func (l *Ledger) gather(reports Reports) map[v1alpha1.ReleaseID]*dossier {
	dossiers := map[v1alpha1.ReleaseID]*dossier{}
	open := func(id v1alpha1.ReleaseID) *dossier {
		if dossiers[id] == nil {
			d, stored := &dossier{last: &v1alpha1.SharedVerdict{}}, v1alpha1.ReleaseRecord{Name: Name(id), ReleaseID: id}
			if r := l.records[unique.Make(id)]; r != nil {
				stored.Name, stored.Cleared, d.last = r.Name, r.Cleared, cmp.Or(r.Shared, d.last)
			}
			stored.Verdict, stored.HeldIn = d.last.Verdict, d.last.HeldIn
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
			last.Decisive = last.Decisive && !isLifted(r.Shared, r.Cleared)
			// A whole report that lacks the release has forgotten it. But so has a reinstalled seed, so a proof stays.
			if report := reports[last.Name]; report != nil && report.Omitted == 0 && !last.Decisive {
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
