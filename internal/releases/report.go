package releases

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
)

// The bounds of a SeedReport. A full one with names of the usual length has about 300 KiB.
const (
	mostReportedReleases = 200
	mostReportedRollouts = 1000
	mostReportBytes      = 512 << 10
	// mostTrying is the highest maxUnproven.
	mostTrying = 50
)

// Report returns the seed's own evidence on releases of ManagedResources, without a renewTime. It is the same for as
// long as the evidence is. It is nil while a new leader has yet to see the clusters, whose baselines may excuse failures.
func (l *Ledger) Report(seed string, spec *v1alpha1.PolicySpec, now time.Time) *releasesv1alpha1.SeedReportSpec {
	records := l.toReport()
	if slices.ContainsFunc(records, func(r *record) bool {
		return slices.ContainsFunc(r.watches, func(w *watch) bool { return w.member == nil })
	}) {
		return nil
	}
	for releases, rollouts := mostReportedReleases, mostReportedRollouts; ; releases, rollouts = releases/2, rollouts/2 {
		kept := records[:min(len(records), releases)]
		report, roomOf := &releasesv1alpha1.SeedReportSpec{}, shareRoom(kept, rollouts)
		for _, r := range kept {
			// One odd record must not have the garden set all the others aside.
			if reported := l.reportOn(r, seed, roomOf(r), spec, now); defectOf(&reported, now) == "" {
				report.Releases = append(report.Releases, reported)
			}
		}
		report.Omitted = int32(len(records) - len(report.Releases)) //nolint:gosec // The records are bounded.
		slices.SortFunc(report.Releases, func(a, b releasesv1alpha1.ReportedRelease) int { return compareIDs(a.ReleaseID, b.ReleaseID) })
		const renewTime = 32 // It is null until the report is sent.
		if sizeOf(report)+renewTime <= mostReportBytes {
			return report
		}
	}
}

// toReport returns the records that belong in a report, the most important first. Those that only one project has
// taken come by turns, so that a tenant's flood displaces only its own.
func (l *Ledger) toReport() []*record {
	records := slices.DeleteFunc(l.ownNewestFirst(), func(r *record) bool { return r.ManagedResource == "" })
	turns, taken := make(map[*record]int, len(records)), map[string]int{}
	for _, r := range records {
		if IsHeld(withShared(r.ReleaseRecord).Verdict) {
			turns[r] = -1
		} else if len(r.projects) == 1 {
			taken[r.watches[0].Project]++
			turns[r] = taken[r.watches[0].Project]
		}
	}
	slices.SortStableFunc(records, func(a, b *record) int { return turns[a] - turns[b] })
	return records
}

func compareIDs(a, b v1alpha1.ReleaseID) int {
	return cmp.Or(cmp.Compare(a.ManagedResource, b.ManagedResource), cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Image, b.Image), cmp.Compare(a.Configuration, b.Configuration))
}

func sizeOf(report *releasesv1alpha1.SeedReportSpec) int {
	encoded, _ := json.Marshal(report) // It has only plain fields.
	return len(encoded)
}

func (l *Ledger) reportOn(r *record, seed string, room int, spec *v1alpha1.PolicySpec, now time.Time) releasesv1alpha1.ReportedRelease {
	all := withShared(r.counted())
	sample, unlisted := r.sample(room, all)
	reported := releasesv1alpha1.ReportedRelease{
		ReleaseID: r.ReleaseID, Fields: r.Fields, Verdict: cmp.Or(r.Verdict, v1alpha1.ReleaseUnproven), Counts: *r.counted().Counts,
		LastRollout: r.LastRollout, Sampled: unlisted || r.Archive.Unlisted > 0,
	}
	if r.Cleared != nil {
		reported.ClearedAt = r.Cleared.At
	}
	if all.Counts.Proven == 0 {
		reported.Trying = r.trying(seed)
	}
	inQuestion := all.Counts.Broken+all.Counts.Crashing >= spec.Releases.MinBroken
	for _, w := range sample {
		rollout := releasesv1alpha1.ReportedRollout{
			Object: hash(w.Object), Project: r.projectOf(w, seed), Segment: w.Segment, At: w.At, Generation: w.Generation, Outcome: w.Outcome, State: w.State,
			FailedAt: w.FailedAt, BrokenAt: w.BrokenAt, Crashing: w.Crashing, Baseline: w.Baseline, InOutage: w.InOutage, Left: w.Left, Final: w.Final,
		}
		// Some cluster is always falling or recovering. That must not rewrite the report while no verdict depends on it.
		if w.InOutage || w.Outcome != v1alpha1.OutcomeBroken && isOpen(&w.ReleaseRollout) && (inQuestion || w.Crashing) {
			rollout.PresentBaseline = int32(math.Round(1000 * l.fleet.liveBaseline(r.key, w, now, spec.SyncPeriod.Duration)))
		}
		reported.Rollouts = append(reported.Rollouts, rollout)
	}
	return reported
}

// projectOf returns what a rollout counts as in the landscape. A namespace without a Shoot is its own project, and is
// called the same on every seed, so there it is the seed that tells them apart.
func (r *record) projectOf(w *watch, seed string) string {
	if namespace := clusterOf(r.ReleaseID, w.Object); w.Project == hash(namespace) {
		return hash(seed, namespace)
	}
	return w.Project
}

func (r *record) trying(seed string) *v1alpha1.Trying {
	clusters, projects := sets.New[string](), sets.New[string]()
	for _, w := range r.watches {
		if takesAPlace(r.Cleared, &w.ReleaseRollout) {
			clusters.Insert(clusterOf(r.ReleaseID, w.Object))
			projects.Insert(r.projectOf(w, seed))
		}
	}
	return tryingOf(int32(clusters.Len()), projects) //nolint:gosec // The list is bounded.
}

func tryingOf(clusters int32, projects sets.Set[string]) *v1alpha1.Trying {
	if clusters == 0 {
		return nil
	}
	return &v1alpha1.Trying{Clusters: clusters, Projects: sets.List(projects)[:min(projects.Len(), mostTrying)]}
}
