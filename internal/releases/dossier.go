package releases

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// dossier is what all seeds say of one release.
type dossier struct {
	// record has the last shared verdict, and gets the rollouts of all seeds if they could lead to a charge.
	record  *record
	hearing *hearing
	// last is empty if there has been none.
	last    *v1alpha1.SharedVerdict
	entries []entry
	// failures holds a hash for each failed rollout of the record.
	failures map[*watch]string
	// setAside are the entries of the last verdict whose seeds have nothing to say now, since their reports do not count.
	setAside []v1alpha1.SeedEvidence
}

type entry struct {
	*releasesv1alpha1.ReportedRelease
	seed string
	// unlisted stands for any cluster of the seed. It is on each release of which the report has only a sample.
	unlisted *member
}

// counts reports whether a rollout is evidence: no operator has discarded it on its seed, and it is not another release's
// failure. What the garden's clearance covers stays, so that the verdict can say Cleared.
func (d *dossier) counts(e entry, r *v1alpha1.ReleaseRollout) bool {
	if !hasFailed(r) {
		return true
	}
	discarded := isCleared(&v1alpha1.Clearance{At: e.ClearedAt}, r) && !isCleared(d.record.Cleared, r)
	return !discarded && !slices.Contains(d.last.Acquitted, hashOfFailure(r))
}

func hashOfFailure(r *v1alpha1.ReleaseRollout) string {
	return hash(r.Object, failedAt(r).UTC().Format(time.RFC3339))
}

func (d *dossier) hear(minBroken int, now time.Time) {
	failed, present := 0, map[*watch]float64{}
	for _, e := range d.entries {
		failed += int(e.Counts.Broken + e.Counts.Crashing)
	}
	// Nearly all releases are sound, and a landscape has tens of thousands of rollouts.
	if failed >= minBroken {
		d.failures = map[*watch]string{}
		for _, e := range d.entries {
			for _, reported := range e.Rollouts {
				w := &watch{ReleaseRollout: rolloutOf(e.seed, reported), member: e.unlisted}
				if !d.counts(e, &w.ReleaseRollout) {
					continue
				}
				d.record.insert(w)
				if present[w] = float64(reported.PresentBaseline) / 1000; hasFailed(&w.ReleaseRollout) {
					d.failures[w] = hashOfFailure(&w.ReleaseRollout)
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
	shared := &v1alpha1.SharedVerdict{Acquitted: d.acquitted()}
	if len(d.setAside) > 0 {
		shared.Fields, shared.LastRollout = d.last.Fields, d.last.LastRollout
	}
	for _, e := range d.entries {
		shared.Seeds = append(shared.Seeds, v1alpha1.SeedEvidence{Name: e.seed, Verdict: e.Verdict, Counts: e.Counts})
		if shared.Fields = cmp.Or(shared.Fields, e.Fields); e.LastRollout.After(shared.LastRollout.Time) {
			shared.LastRollout = e.LastRollout
		}
	}
	shared.Seeds = append(shared.Seeds, d.setAside...)
	shared.Counts = d.count(shared.Seeds)

	h := d.hearing
	h.concludeWith(shared.Counts)
	shared.Verdict, shared.HeldIn, shared.With = h.Verdict, h.HeldIn, h.With
	if IsHeld(h.Verdict) || h.Verdict == v1alpha1.ReleaseSuspect {
		shared.FailingSince = h.failingSince()
	}
	d.allowForSilence(shared)

	for i, e := range d.entries {
		shared.Seeds[i].Decisive = shared.Verdict == v1alpha1.ReleaseBad && d.hasProof(e, shared.HeldIn)
		if capped && shared.Counts.Proven == 0 {
			shared.Seeds[i].Trying = e.Trying
		}
	}
	slices.SortFunc(shared.Seeds, func(a, b v1alpha1.SeedEvidence) int { return cmp.Compare(a.Name, b.Name) })
	return shared
}

// acquitted adds the failures that shareBlame has just taken back. The reports will go on listing them.
func (d *dossier) acquitted() []string {
	acquitted := slices.Clone(d.last.Acquitted)
	for _, w := range d.record.watches {
		if failure, failed := d.failures[w]; failed && !hasFailed(&w.ReleaseRollout) {
			acquitted = append(acquitted, failure)
		}
	}
	return acquitted[max(len(acquitted)-MostRollouts, 0):]
}

// allowForSilence keeps the loss of a report from ending the verdict Bad, since the release may be why its seed is
// silent, and from beginning a hold that its sound rollouts had stood against.
func (d *dossier) allowForSilence(shared *v1alpha1.SharedVerdict) {
	last := d.last
	lostProof := slices.ContainsFunc(d.setAside, func(seed v1alpha1.SeedEvidence) bool { return seed.Decisive })
	lostDefence := slices.ContainsFunc(d.setAside, func(seed v1alpha1.SeedEvidence) bool { return seed.Counts.Proven > 0 })
	failures := func(v *v1alpha1.SharedVerdict) int32 { c := largerOf(v.Counts, nil); return c.Broken + c.Crashing }
	switch {
	case lostProof && shared.Verdict == v1alpha1.ReleaseBad:
		widen(&shared.ReleaseFindings, last.ReleaseFindings)
	case lostProof, lostDefence && IsHeld(shared.Verdict) && !IsHeld(last.Verdict) && failures(shared) <= failures(last):
		shared.Verdict, shared.HeldIn, shared.With, shared.FailingSince = last.Verdict, last.HeldIn, last.With, last.FailingSince
	}
}

// hasProof reports whether the seed has a broken cluster that counts in these segments.
func (d *dossier) hasProof(e entry, heldIn []v1alpha1.Segment) bool {
	return slices.ContainsFunc(e.Rollouts, func(reported releasesv1alpha1.ReportedRollout) bool {
		if reported.Outcome != v1alpha1.OutcomeBroken || !isIn(heldIn, reported.Segment) {
			return false
		}
		r := rolloutOf(e.seed, reported)
		return d.counts(e, &r) && !isCleared(d.record.Cleared, &r)
	})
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
