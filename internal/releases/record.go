package releases

import (
	"slices"
	"strings"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

const (
	// MostRollouts is how many rollouts a record lists. That is all of a full seed's, and about 100 KiB.
	MostRollouts = 300
	// fairShare is how many of them a project may keep once the list is full.
	fairShare = 10
)

// record is the evidence on one release. Its rollouts are in watches, from the oldest to the newest.
type record struct {
	v1alpha1.ReleaseRecord
	key, peers key
	watches    []*watch
	// projects and segments count them.
	projects map[string]int
	segments map[v1alpha1.Segment]int
	// wake is the earliest time at which one of them is due.
	wake time.Time
	// asked holds the version at which each new object was last asked whether it is on the release.
	asked map[*member]int

	// changed is set until it has been handed out for saving, and stale until it has been judged. urgent is set if the
	// verdict may have changed, and judged is when it was last drawn.
	changed, stale, urgent bool
	judged                 time.Time
	// hinges is set if the verdict depends on how other clusters fare.
	hinges bool
	// sharedDecides is set until it has been handed out with a shared verdict that admission must see at once.
	sharedDecides bool
}

// watch is a rollout, and when to look at it again.
type watch struct {
	v1alpha1.ReleaseRollout
	// member is nil until its object has been seen.
	member *member
	// It is due at next, or once its member is past this version.
	next    time.Time
	version int
	// seen is when a look last told how it does.
	seen time.Time
	// reported is set if the seed's last report listed it.
	reported bool
}

func newRecord(stored v1alpha1.ReleaseRecord) *record {
	r := &record{ReleaseRecord: *stored.DeepCopy(), key: unique.Make(stored.ReleaseID), peers: unique.Make(peersOf(stored.ReleaseID)), stale: true, urgent: true}
	r.projects, r.segments = map[string]int{}, map[v1alpha1.Segment]int{}
	for _, rollout := range r.Rollouts {
		// Format version 1 has no To, and says only whether there was an outage.
		if rollout.To == "" {
			rollout.To = r.Workload
		}
		if rollout.InOutage && rollout.Baseline == 0 {
			rollout.Baseline = 1000
		}
		r.insert(&watch{ReleaseRollout: rollout})
	}
	r.Rollouts = nil
	return r
}

func (r *record) insert(w *watch) {
	r.watches, r.wake = append(r.watches, w), time.Time{}
	r.projects[w.Project]++
	r.segments[w.Segment]++
}

func (r *record) remove(i int) {
	w := r.watches[i]
	r.watches = slices.Delete(r.watches, i, i+1)
	decrease(r.projects, w.Project)
	decrease(r.segments, w.Segment)
}

func decrease[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

func (r *record) stored() v1alpha1.ReleaseRecord {
	stored := *r.DeepCopy()
	for _, w := range r.watches {
		stored.Rollouts = append(stored.Rollouts, w.ReleaseRollout)
	}
	return stored
}

// counted returns the record without its rollouts, and with counts even if it has been cleared or restored since the last
// round.
func (r *record) counted() v1alpha1.ReleaseRecord {
	counted := r.ReleaseRecord
	if counted.Counts == nil {
		counted.Counts = r.count()
	}
	return counted
}

// isOwn reports whether a cluster here has taken the release. Otherwise the record is only there for its shared verdict.
func (r *record) isOwn() bool { return !r.LastRollout.IsZero() }

func (r *record) touch(urgent bool) { r.changed, r.stale, r.urgent = true, true, r.urgent || urgent }

// add lists a rollout, unless the record has it. It returns false if that cost this or another rollout its place.
func (r *record) add(w *watch) (fits bool) {
	fits = true
	if i := slices.IndexFunc(r.watches, func(other *watch) bool { return other.Object == w.Object && other.To == w.To }); i >= 0 {
		earlier := r.watches[i]
		if w.At.Before(&earlier.At) || w.At.Equal(&earlier.At) && w.Generation <= earlier.Generation || earlier.Outcome == v1alpha1.OutcomeProven && !earlier.Left {
			return true
		}
		// A second try does not undo the first one's evidence until it is proven.
		if earlier.Outcome == v1alpha1.OutcomeBroken && !isCleared(r.Cleared, &earlier.ReleaseRollout) {
			w.Outcome, w.FailedAt, w.BrokenAt, w.Baseline, w.InOutage = earlier.Outcome, earlier.FailedAt, earlier.BrokenAt, earlier.Baseline, earlier.InOutage
		}
		r.remove(i)
	}
	if r.insert(w); len(r.watches) > MostRollouts {
		r.unlist(r.leastNeeded())
		fits = false
	}
	if w.At.After(r.LastRollout.Time) {
		r.LastRollout = w.At
	}
	r.touch(len(r.watches) == 1)
	return fits
}

// leastNeeded picks the rollout that gives way when the list is full: one of a project with more than its share, or
// else of the commonest kind of cluster. The older half of those stay, since a slow fault shows there first. How a
// rollout went has no say, or the list would be no fair sample, but a verdict that holds keeps its evidence.
func (r *record) leastNeeded() int {
	crowd := crowdOf(r.watches, r.projects, func(w *watch) string { return w.Project }, fairShare)
	if crowd == nil {
		crowd = crowdOf(r.watches, r.segments, func(w *watch) v1alpha1.Segment { return w.Segment }, 0)
	}
	for _, i := range crowd[len(crowd)/2:] {
		if w := r.watches[i]; w.Outcome != v1alpha1.OutcomePending && (!hasFailed(&w.ReleaseRollout) || !Holds(r.ReleaseRecord, w.Segment)) {
			return i
		}
	}
	if newest := crowd[len(crowd)-1]; r.watches[newest].Outcome == v1alpha1.OutcomePending {
		return newest
	}
	return len(r.watches) - 1
}

// crowdOf returns the indexes of the watches with the commonest key, if there are more than allowed.
func crowdOf[K comparable](watches []*watch, counts map[K]int, keyOf func(*watch) K, allowed int) (crowd []int) {
	size := 0
	for _, n := range counts {
		size = max(size, n)
	}
	if size <= allowed {
		return nil
	}
	// Of two that are as common, take the newer.
	for _, w := range slices.Backward(watches) {
		if key := keyOf(w); counts[key] == size {
			for i, other := range watches {
				if keyOf(other) == key {
					crowd = append(crowd, i)
				}
			}
			break
		}
	}
	return crowd
}

func (r *record) unlist(i int) {
	w, archive := r.watches[i], &r.Archive
	r.remove(i)
	if archive.Unlisted++; w.At.After(archive.Until.Time) {
		archive.Until = w.At
	}
	switch w.Outcome {
	case v1alpha1.OutcomeProven:
		archive.Proven++
	case v1alpha1.OutcomeBroken:
		archive.Broken++
	}
}

// clusterOf names a rollout's cluster. In a seed that is the namespace, which may have a component once for each pool.
func clusterOf(id v1alpha1.ReleaseID, object string) string {
	if id.ManagedResource == "" {
		return object
	}
	namespace, _, _ := strings.Cut(object, "/")
	return namespace
}

func (r *record) count() *v1alpha1.ReleaseCounts {
	// A cluster with several rollouts counts by the worst.
	const proven, pending, broken = 1, 2, 3
	ranks := map[v1alpha1.RolloutOutcome]int{v1alpha1.OutcomeProven: proven, v1alpha1.OutcomePending: pending, v1alpha1.OutcomeBroken: broken}
	worst, crashing := make(map[string]int, len(r.watches)), sets.New[string]()
	provenProjects, brokenProjects := sets.New(r.Archive.Projects...), sets.New[string]()
	for _, w := range r.watches {
		cluster, rank := clusterOf(r.ReleaseID, w.Object), ranks[w.Outcome]
		worst[cluster] = max(worst[cluster], rank)
		switch rank {
		case proven:
			provenProjects.Insert(w.Project)
		case broken:
			brokenProjects.Insert(w.Project)
		}
		if w.Crashing && rank != broken {
			crashing.Insert(cluster)
		}
	}
	var clusters [broken + 1]int32
	for _, rank := range worst {
		clusters[rank]++
	}
	//nolint:gosec // The list is bounded.
	return &v1alpha1.ReleaseCounts{
		Proven: r.Archive.Proven + clusters[proven], Pending: clusters[pending], Broken: r.Archive.Broken + clusters[broken], Crashing: int32(crashing.Len()),
		ProvenProjects: int32(provenProjects.Len()), BrokenProjects: int32(brokenProjects.Len()),
	}
}

// MayRepair reports whether the release could replace one on which the object is unhealthy.
func MayRepair(records []v1alpha1.ReleaseRecord, id v1alpha1.ReleaseID, object string) bool {
	return slices.ContainsFunc(records, func(record v1alpha1.ReleaseRecord) bool {
		return peersOf(record.ReleaseID) == peersOf(id) && record.Workload == id.Workload && slices.ContainsFunc(record.Rollouts, func(r v1alpha1.ReleaseRollout) bool {
			return r.Object == object && !r.Left && r.State == string(health.Unhealthy)
		})
	})
}

// WasTriedInVain reports whether the object has had the release without proving it.
func WasTriedInVain(record v1alpha1.ReleaseRecord, object string) bool {
	return slices.ContainsFunc(record.Rollouts, func(r v1alpha1.ReleaseRollout) bool { return r.Object == object && r.Outcome != v1alpha1.OutcomeProven })
}
