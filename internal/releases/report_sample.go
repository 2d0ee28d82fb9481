package releases

import (
	"cmp"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// shareRoom tells how many rollouts each record may list so that all fit into a report. How a release fares has no say,
// or the garden would hear more from the seeds on which it fails. The releases of single projects have a part of their
// own, so that a tenant's flood cannot thin out the evidence on the others.
func shareRoom(records []*record, room int) (roomOf func(*record) int) {
	sizes, sums := map[bool][]int{}, map[bool]int{}
	isSingle := func(r *record) bool { return len(r.projects) == 1 }
	for _, r := range records {
		sizes[isSingle(r)] = append(sizes[isSingle(r)], len(r.watches))
		sums[isSingle(r)] += len(r.watches)
	}
	forSingle := room * 2 / 5
	each := map[bool]int{
		true:  equalShare(sizes[true], max(forSingle, room-sums[false])),
		false: equalShare(sizes[false], max(room-forSingle, room-sums[true])),
	}
	return func(r *record) int { return each[isSingle(r)] }
}

// equalShare returns the largest size to which all can be cut so that their sum fits.
func equalShare(sizes []int, room int) int {
	slices.Sort(sizes)
	for i, size := range sizes {
		if each := room / (len(sizes) - i); size > each {
			return each
		}
		room -= size
	}
	return MostRollouts
}

// sample picks among the rollouts that can count for or against a release: from both ends, since a slow fault shows in
// the earliest and a new one in the latest, and by turns among projects and among kinds of cluster. How a rollout went
// has no say. The verdict Bad keeps the failures that the last sample had, but gets no others, or it would prove itself.
func (r *record) sample(room int, inForce v1alpha1.ReleaseRecord) (sample []*watch, unlisted bool) {
	all := slices.DeleteFunc(slices.Clone(r.watches), func(w *watch) bool { return !canCondemn(&w.ReleaseRollout) || w.Outcome == v1alpha1.OutcomeNone })
	type turn struct {
		*watch
		ofProject, ofSegment int
	}
	turns, projects, segments := make([]turn, len(all)), map[string]int{}, map[v1alpha1.Segment]int{}
	// The other half must be able to show that the release is sound in other segments.
	proof := (room + 1) / 2
	for i := range all {
		w := all[i/2]
		if i%2 == 1 {
			w = all[len(all)-1-i/2]
		}
		if turns[i].watch = w; proof > 0 && w.reported && w.Outcome == v1alpha1.OutcomeBroken && inForce.Verdict == v1alpha1.ReleaseBad && Holds(inForce, w.Segment) {
			proof--
			continue
		}
		projects[w.Project]++
		segments[w.Segment]++
		turns[i].ofProject, turns[i].ofSegment = projects[w.Project], segments[w.Segment]
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Or(a.ofProject-b.ofProject, a.ofSegment-b.ofSegment) })
	for i, t := range turns {
		t.reported = i < room
	}
	return slices.DeleteFunc(all, func(w *watch) bool { return !w.reported }), len(turns) > room
}
