package releases

import (
	"cmp"
	"slices"
	"sort"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/health"
)

// fewControls is how many clusters of a region it takes to tell how that region fares.
const fewControls = 10

// group names a set of members. Without peers it is all of a region, and without a region it is everywhere.
type group struct {
	peers  key
	region unique.Handle[string]
}

// controls are the members of a group that have settled since their last rollout.
type controls struct {
	size int
	// on counts them by the releases that they are on.
	on     map[key]int
	fallen sets.Set[*member]
	// falls caches the falls of those without a release, until a member falls or recovers.
	falls map[key][]fall
}

// fall is the moment at which a member turned unhealthy, in a list from the newest to the oldest.
type fall struct {
	at      int64
	project unique.Handle[string]
	// ofOneProject is the most that one project has of this fall and the newer ones.
	ofOneProject int
}

// fleet tells how clusters without a release fare.
type fleet map[group]*controls

// count adds a member with 1, and takes it out with -1.
func (f fleet) count(m *member, n int) {
	if !m.isControl() {
		return
	}
	for _, g := range [...]group{{m.peers, m.region}, {peers: m.peers}, {region: m.region}} {
		c := f[g]
		if c == nil {
			c = &controls{on: map[key]int{}, fallen: sets.New[*member](), falls: map[key][]fall{}}
			f[g] = c
		}
		for _, release := range m.on {
			if c.on[release] += n; c.on[release] == 0 {
				delete(c.on, release)
			}
		}
		if m.state == health.Unhealthy {
			if c.fallen.Insert(m); n < 0 {
				c.fallen.Delete(m)
			}
			clear(c.falls)
		}
		if c.size += n; c.size == 0 {
			delete(f, g)
		}
	}
}

// liveBaseline is the baseline of a rollout that is looked at now. Its pods are read directly, whereas the conditions of
// the others lag. So as an outage begins, each fall that has just shown stands for several that have yet to.
func (f fleet) liveBaseline(release key, w *watch, now time.Time, lag time.Duration) float64 {
	const unseen = 5
	return min(f.baseline(release, w, w.At.Time)+unseen*f.baseline(release, w, now.Add(-lag)), 1)
}

// baseline returns the part of the clusters like the rollout's, but without the release, that have turned unhealthy
// since that time and still are.
func (f fleet) baseline(release key, w *watch, since time.Time) float64 {
	m := w.member
	if m == nil {
		return 0
	}
	peers := f[group{m.peers, m.region}]
	near := peers.without(release, since)
	share := near.share()
	if near.size < fewControls {
		share = max(share, f[group{peers: m.peers}].without(release, since).share())
	}
	// Once a release is everywhere, only other components can show an outage. They do not excuse a rollout that never
	// worked, since a broken network plugin takes them down too.
	if w.Worked {
		others, own := f[group{region: m.region}].without(key{}, since), peers.without(key{}, since)
		share = max(share, sample{others.size - own.size, others.fallen - own.fallen, others.ofOneProject - own.ofOneProject}.share())
	}
	return share
}

// sample counts clusters, those of them that have fallen, and the most of those that are one project's.
type sample struct{ size, fallen, ofOneProject int }

// share leaves out that project, so that no tenant can excuse a release by breaking its own clusters.
func (s sample) share() float64 {
	return min(float64(max(s.fallen-s.ofOneProject, 0))/float64(max(s.size-s.ofOneProject, 1)), 1)
}

// without counts the controls that are not on the release. For the zero key that is all of them.
func (c *controls) without(release key, since time.Time) sample {
	if c == nil {
		return sample{}
	}
	falls, cached := c.falls[release]
	if !cached {
		falls = c.fallsWithout(release)
		c.falls[release] = falls
	}
	s := sample{size: c.size - c.on[release], fallen: sort.Search(len(falls), func(i int) bool { return falls[i].at < since.Unix() })}
	if s.fallen > 0 {
		s.ofOneProject = falls[s.fallen-1].ofOneProject
	}
	return s
}

func (c *controls) fallsWithout(release key) []fall {
	falls := make([]fall, 0, len(c.fallen))
	for m := range c.fallen {
		if !m.isOn(release) {
			falls = append(falls, fall{at: m.fell.Unix(), project: m.project})
		}
	}
	slices.SortFunc(falls, func(a, b fall) int { return cmp.Compare(b.at, a.at) })
	byProject, most := map[unique.Handle[string]]int{}, 0
	for i := range falls {
		byProject[falls[i].project]++
		most = max(most, byProject[falls[i].project])
		falls[i].ofOneProject = most
	}
	return falls
}
