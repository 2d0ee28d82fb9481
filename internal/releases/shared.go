package releases

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// withShared returns the record with the verdict that is in force: the landscape's, and this cluster's own where that
// holds more. A fault of one seed, such as a broken mirror, may vanish among the sound rollouts of all others.
func withShared(r v1alpha1.ReleaseRecord) v1alpha1.ReleaseRecord {
	if r.Shared == nil {
		return r
	}
	shared := r.Shared.Conclusion
	if isLifted(r.Shared, r.Cleared) {
		shared.Verdict, shared.HeldIn, shared.With = v1alpha1.ReleaseCleared, nil, nil
	}
	switch {
	case !IsHeld(shared.Verdict):
	case !IsHeld(r.Verdict):
		r.HeldIn, r.With = shared.HeldIn, shared.With
	default:
		widen(&r.ReleaseFindings, shared.ReleaseFindings)
	}
	if importance[shared.Verdict] > importance[r.Verdict] || r.Verdict == v1alpha1.ReleaseUnproven {
		r.Verdict = shared.Verdict
	}
	if r.Shared.LastRollout.After(r.LastRollout.Time) {
		r.LastRollout = r.Shared.LastRollout
	}
	r.Counts = largerOf(r.Counts, shared.Counts)
	return r
}

// isLifted reports whether a clearance covers the failures on which the shared verdict rests. The garden need not have
// seen it, or even be there.
func isLifted(shared *v1alpha1.SharedVerdict, cleared *v1alpha1.Clearance) bool {
	return cleared != nil && !shared.FailingSince.IsZero() && !cleared.At.Before(&shared.FailingSince)
}

// widen makes a hold cover another's updates too. No segments stand for all clusters.
func widen(hold *v1alpha1.ReleaseFindings, other v1alpha1.ReleaseFindings) {
	hold.With = slices.DeleteFunc(slices.Clone(hold.With), func(name string) bool { return !slices.Contains(other.With, name) })
	if len(hold.HeldIn) == 0 || len(other.HeldIn) == 0 {
		hold.HeldIn = nil
		return
	}
	hold.HeldIn = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(hold.HeldIn, other.HeldIn)), compareSegments))
}

// largerOf takes each count from where it is larger. The landscape's include a seed's own, but lag behind them.
func largerOf(own, shared *v1alpha1.ReleaseCounts) *v1alpha1.ReleaseCounts {
	a, b := cmp.Or(own, &v1alpha1.ReleaseCounts{}), cmp.Or(shared, &v1alpha1.ReleaseCounts{})
	return &v1alpha1.ReleaseCounts{
		Proven: max(a.Proven, b.Proven), Pending: max(a.Pending, b.Pending), Broken: max(a.Broken, b.Broken), Crashing: max(a.Crashing, b.Crashing),
		BrokenProjects: max(a.BrokenProjects, b.BrokenProjects), ProvenProjects: max(a.ProvenProjects, b.ProvenProjects),
	}
}

// CopyFor returns what a seed keeps of the garden's verdict. It knows its own rollouts better than the garden does.
func CopyFor(seed string, shared v1alpha1.SharedVerdict) *v1alpha1.SharedVerdict {
	clusters, projects := int32(0), sets.New[string]()
	for _, other := range shared.Seeds {
		if other.Name != seed && other.Trying != nil {
			clusters += other.Trying.Clusters
			projects.Insert(other.Trying.Projects...)
		}
	}
	shared.Seeds, shared.Acquitted, shared.Elsewhere = nil, nil, tryingOf(clusters, projects)
	return &shared
}

// Follow replaces all shared verdicts by those of the given records, and takes up their clearances. Of each record it
// reads only the ID, Shared and Cleared.
func (l *Ledger) Follow(verdicts []v1alpha1.ReleaseRecord, now time.Time) {
	given := sets.New[key]()
	for _, v := range verdicts {
		release := unique.Make(v.ReleaseID)
		r := l.records[release]
		if r == nil {
			if l.hasExpired(withShared(v), now) {
				continue
			}
			r = l.open(v.ReleaseID, v.Shared.Fields)
		}
		given.Insert(release)
		r.share(v.Shared)
		if v.Cleared != nil && (r.Cleared == nil || r.Cleared.At.Before(&v.Cleared.At)) {
			l.Clear(v.ReleaseID, v.Cleared)
		}
	}
	for release, r := range l.records {
		if !given.Has(release) {
			r.share(nil)
		}
	}
}

// GoAlone keeps the shared verdicts, but forgets which clusters of other seeds count towards maxUnproven. Nobody would
// tell when those have proven the release.
func (l *Ledger) GoAlone() {
	for _, r := range l.records {
		if r.Shared != nil && r.Shared.Elsewhere != nil {
			alone := *r.Shared
			alone.Elsewhere = nil
			r.share(&alone)
		}
	}
}

func (r *record) share(shared *v1alpha1.SharedVerdict) {
	if equality.Semantic.DeepEqual(r.Shared, shared) {
		return
	}
	decides := !equality.Semantic.DeepEqual(gistOf(r.Shared), gistOf(shared))
	r.Shared, r.sharedDecides = shared.DeepCopy(), r.sharedDecides || decides
	r.touch(decides)
}

// gistOf returns the parts of a shared verdict on which admission, and the retry of Shoots, depend.
func gistOf(shared *v1alpha1.SharedVerdict) *v1alpha1.SharedVerdict {
	if shared == nil {
		return nil
	}
	gist := &v1alpha1.SharedVerdict{Conclusion: shared.Conclusion, FailingSince: shared.FailingSince, Elsewhere: shared.Elsewhere}
	gist.Counts = nil
	for _, seed := range shared.Seeds {
		if seed.Trying != nil || IsHeld(seed.Verdict) {
			gist.Seeds = append(gist.Seeds, v1alpha1.SeedEvidence{Name: seed.Name, Verdict: seed.Verdict, Trying: seed.Trying})
		}
	}
	return gist
}
