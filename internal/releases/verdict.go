package releases

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// IsHeld reports whether a verdict denies rollouts.
func IsHeld(verdict v1alpha1.ReleaseVerdict) bool {
	return verdict == v1alpha1.ReleaseBad || verdict == v1alpha1.ReleaseFailing
}

// Holds reports whether the record's verdict denies the release to such a cluster.
func Holds(record v1alpha1.ReleaseRecord, cluster v1alpha1.Segment) bool {
	return IsHeld(record.Verdict) && isIn(record.HeldIn, cluster)
}

// Judged returns the record with the verdict and counts that are in force. If the leader has not drawn this cluster's,
// as for a record of format version 1 or one that has just been cleared, they come from its own rollouts alone.
func Judged(stored v1alpha1.ReleaseRecord, settings v1alpha1.Releases) v1alpha1.ReleaseRecord {
	if stored.Counts == nil {
		r := newRecord(stored)
		newHearing(r, int(settings.MinBroken), time.Time{}, func(w *watch) float64 { return float64(w.Baseline) / 1000 }).conclude()
		stored.Verdict, stored.ReleaseFindings = r.Verdict, r.ReleaseFindings
	}
	return withShared(stored)
}

// groupOf is the same for the releases of one workload, or of one provider's Shoots. They are judged together, since one
// may explain another's failures.
func groupOf(r *record) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{ManagedResource: r.ManagedResource, Workload: r.Workload, Provider: r.Provider}
}

// judgeStale draws the verdicts that may have changed, and returns the records for which they have.
func (l *Ledger) judgeStale(observer Observer, spec *v1alpha1.PolicySpec, now time.Time) (decided map[*record]bool) {
	isDue := func(r *record) bool {
		switch {
		case r.Counts == nil, r.stale && !r.isOwn():
			return true
		case !observer.Knows(r.ReleaseID):
			return false // Without the other clusters there is no baseline, so the last leader's verdict stays.
		default:
			// A record is saved once it is judged, and maxUnproven must see each rollout of an unproven release at once.
			return r.urgent || r.stale && r.Counts.Proven == 0 || (r.stale || r.hinges) && now.Sub(r.judged) >= LookEvery(spec)
		}
	}
	groups := map[v1alpha1.ReleaseID][]*hearing{}
	for _, r := range l.records {
		if isDue(r) {
			groups[groupOf(r)] = nil
		}
	}
	if len(groups) == 0 {
		return nil
	}
	for _, r := range l.records {
		if hearings, due := groups[groupOf(r)]; due && (r.hinges || isDue(r)) {
			baseline := func(w *watch) float64 { return l.fleet.liveBaseline(r.key, w, now, spec.SyncPeriod.Duration) }
			groups[groupOf(r)] = append(hearings, newHearing(r, int(l.minBroken), now, baseline))
		}
	}

	decided = map[*record]bool{}
	for _, hearings := range groups {
		shareBlame(hearings)
		for _, h := range hearings {
			verdict, findings := h.Verdict, h.ReleaseFindings
			h.conclude()
			decided[h.record] = h.Verdict != verdict || !slices.Equal(h.HeldIn, findings.HeldIn) || !slices.Equal(h.With, findings.With)
			h.changed = h.changed || decided[h.record] || !equality.Semantic.DeepEqual(h.Counts, findings.Counts)
			h.stale, h.urgent, h.judged = false, false, now
		}
	}
	return decided
}

// hearing is one record's verdict in the making.
type hearing struct {
	*record
	minBroken int
	// broken are the trials for the verdict Bad. In crashing, those for Failing, pods that crash count as a failure too.
	broken, crashing []trial
	bad, failing     charge
	with             []string
	// listed holds its rollouts by their object, if it is charged.
	listed map[string]*watch
}

func newHearing(r *record, minBroken int, now time.Time, baseline func(*watch) float64) *hearing {
	h := &hearing{record: r, minBroken: minBroken}
	failed := 0
	for _, w := range r.watches {
		if h.isBroken(w) || h.isCrashing(w) {
			failed++
		}
	}
	if failed >= minBroken {
		h.broken, h.crashing = h.trials(now, false), h.trials(now, slices.ContainsFunc(r.watches, h.isCrashing))
		h.weigh()
	}
	// How the other clusters fare now can only excuse a release, so it is asked only if there is a charge.
	if r.hinges = h.isCharged(); r.hinges {
		h.broken, h.crashing = h.compared(h.broken, baseline), h.compared(h.crashing, baseline)
		h.weigh()
	}
	return h
}

// compared gives the trials that are still watched their present baseline. It drops those that broke in an outage which
// has passed: their neighbours' baseline no longer shows it, so the few that are slow to recover would stand out.
func (h *hearing) compared(trials []trial, baseline func(*watch) float64) (kept []trial) {
	for _, t := range trials {
		if t.InOutage && h.Verdict != v1alpha1.ReleaseBad && baseline(t.watch) < t.baseline/2 {
			continue
		}
		if t.Outcome != v1alpha1.OutcomeBroken && isOpen(&t.ReleaseRollout) {
			t.baseline = baseline(t.watch)
		}
		kept = append(kept, t)
	}
	return kept
}

// isBroken leaves out a cluster that is recovering, or now fails for another cause. Once the release is Bad, such a one
// counts until it is proven.
func (h *hearing) isBroken(w *watch) bool {
	inDoubt := !w.Left && (w.State == string(health.Healthy) || w.State == string(OtherCause.State))
	return w.Outcome == v1alpha1.OutcomeBroken && !isCleared(h.Cleared, &w.ReleaseRollout) && (!inDoubt || h.Verdict == v1alpha1.ReleaseBad)
}

func (h *hearing) isCrashing(w *watch) bool {
	return w.Crashing && canCondemn(&w.ReleaseRollout) && !isCleared(h.Cleared, &w.ReleaseRollout)
}

// trials returns the rollouts that have failed, and those that could have but have not.
func (h *hearing) trials(now time.Time, crashesCount bool) []trial {
	hasFailed := func(w *watch) bool { return h.isBroken(w) || crashesCount && h.isCrashing(w) }
	delays := []time.Duration{}
	for _, w := range h.watches {
		if hasFailed(w) {
			delays = append(delays, failedAt(&w.ReleaseRollout).Sub(w.At.Time))
		}
	}
	if slices.Sort(delays); len(delays) < h.minBroken {
		return nil
	}
	typical, trials := delays[len(delays)/2], make([]trial, 0, len(h.watches))

	for _, w := range h.watches {
		t, oldEnough := trial{watch: w, failed: hasFailed(w), baseline: float64(w.Baseline) / 1000}, now.Sub(w.At.Time) >= typical
		switch state := health.State(w.State); {
		case t.failed:
		case !canCondemn(&w.ReleaseRollout):
			continue // Its failure would not count, so neither does its success.
		case w.Outcome == v1alpha1.OutcomeProven, w.Outcome == v1alpha1.OutcomePending && state == health.Healthy:
			t.sound = oldEnough && state != health.Unhealthy
		case w.Outcome == v1alpha1.OutcomePending && state == health.Progressing && oldEnough && !crashesCount:
			// A roll of nodes fails sooner than it succeeds, so the first outcomes alone would condemn any release.
		default:
			continue
		}
		trials = append(trials, t)
	}
	for _, project := range h.Archive.Projects {
		trials = append(trials, trial{watch: &watch{ReleaseRollout: v1alpha1.ReleaseRollout{Project: project}}})
	}
	return trials
}

func (h *hearing) weigh() {
	h.bad, h.failing = chargeOf(h.broken, h.minBroken), chargeOf(h.crashing, h.minBroken)
	if h.bad.holds || h.Verdict != v1alpha1.ReleaseBad {
		return
	}
	// An outage that comes after the verdict does not lift it, so go by the baselines from when the clusters broke.
	held, _ := split(h.broken, func(t trial) bool { return isIn(h.HeldIn, t.Segment) })
	for i := range held {
		held[i].baseline = float64(held[i].Baseline) / 1000
	}
	if tallyOf(held).isNoAccident(h.minBroken) {
		h.bad = charge{true, h.HeldIn}
	}
}

func (h *hearing) isCharged() bool { return h.bad.holds || h.failing.holds }

// conclude puts the verdict and its findings into the record.
func (h *hearing) conclude() { h.concludeWith(h.count()) }

func (h *hearing) concludeWith(counts *v1alpha1.ReleaseCounts) {
	h.Counts, h.HeldIn, h.With = counts, nil, nil
	broken, othersFailed := sets.New[string](), false
	for _, t := range h.broken {
		if othersFailed = othersFailed || t.baseline > 0; t.failed {
			broken.Insert(t.Project)
		}
	}
	cleared := sets.New[string]()
	for _, w := range h.watches {
		if isCleared(h.Cleared, &w.ReleaseRollout) {
			cleared.Insert(w.Project)
		}
	}
	switch {
	case h.isCharged():
		// The crashes may show a fault in more segments than have broken yet.
		if h.Verdict, h.HeldIn, h.With = v1alpha1.ReleaseFailing, h.failing.in, h.with; !h.failing.holds {
			h.HeldIn = h.bad.in
		}
		if h.bad.holds {
			h.Verdict = v1alpha1.ReleaseBad
		}
	case broken.Len() >= max(h.minBroken, int(h.Counts.ProvenProjects)) && othersFailed:
		h.Verdict = v1alpha1.ReleaseSuspect
	case cleared.Len() >= h.minBroken:
		h.Verdict = v1alpha1.ReleaseCleared
	case h.Counts.Proven > 0:
		h.Verdict = v1alpha1.ReleaseProven
	default:
		h.Verdict = v1alpha1.ReleaseUnproven
	}
}
