package releases

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/healthgate/healthgate/health"
)

// fewControls is how many clusters of a region it takes to tell how that region fares.
const fewControls = 10

// group names a set of members. Without peers it is all of a region.
type group struct {
	peers      key
	region     string
	allRegions bool
}

func groupsOf(m *member) [3]group {
	region := m.place.Value().Region
	return [3]group{{peers: m.peers, region: region}, {peers: m.peers, allRegions: true}, {region: region}}
}

// controls are the members of a group that have settled since their last rollout.
type controls struct {
	size int
	// on counts them by the releases that they are on.
	on     map[key]int
	fallen map[*member]struct{}
	// samples caches the answers of without, until a member falls or recovers.
	samples map[key]sample
}

// fleet tells how clusters without a release fare.
type fleet map[group]*controls

// count adds a member with 1, and takes it out with -1.
func (f fleet) count(m *member, n int) {
	if !m.isControl() {
		return
	}
	for _, g := range groupsOf(m) {
		c := f[g]
		if c == nil {
			c = &controls{on: map[key]int{}, fallen: map[*member]struct{}{}, samples: map[key]sample{}}
			f[g] = c
		}
		for _, release := range m.on {
			if c.on[release] += n; c.on[release] == 0 {
				delete(c.on, release)
			}
		}
		if m.state == health.Unhealthy {
			if c.fallen[m] = struct{}{}; n < 0 {
				delete(c.fallen, m)
			}
			clear(c.samples)
		}
		if c.size += n; c.size == 0 {
			delete(f, g)
		}
	}
}

// sample is a number of clusters, and the sorted times at which those of them fell that are unhealthy now.
type sample struct {
	size  int
	falls []fall
}

type fall struct {
	at      time.Time
	project string
}

// without returns the controls that are not on the release. For the zero key that is all of them.
func (c *controls) without(release key) sample {
	if c == nil {
		return sample{}
	}
	s, cached := c.samples[release]
	if !cached {
		for m := range c.fallen {
			if !m.isOn(release) {
				s.falls = append(s.falls, fall{m.fell, m.place.Value().Project})
			}
		}
		slices.SortFunc(s.falls, func(a, b fall) int { return a.at.Compare(b.at) })
		c.samples[release] = s
	}
	s.size = c.size - c.on[release]
	return s
}

func (s sample) since(t time.Time) []fall {
	return s.falls[sort.Search(len(s.falls), func(i int) bool { return !s.falls[i].at.Before(t) }):]
}

// trimmed leaves out the falls before a time, and those of the project that has the most. So no tenant can excuse a
// release by breaking its own clusters.
func (s sample) trimmed(from time.Time) sample {
	falls, byProject := s.since(from), map[string]int{}
	if len(falls) == 0 {
		return sample{size: s.size}
	}
	for _, f := range falls {
		byProject[f.project]++
	}
	worst := slices.MaxFunc(slices.Collect(maps.Keys(byProject)), func(a, b string) int { return cmp.Or(byProject[a]-byProject[b], cmp.Compare(a, b)) })
	return sample{s.size - byProject[worst], slices.DeleteFunc(slices.Clone(falls), func(f fall) bool { return f.project == worst })}
}

// baseline answers for one release, while the fleet does not change.
type baseline struct {
	fleet   fleet
	release key
	// from is no later than any rollout that is asked about.
	from    time.Time
	samples map[group]sample
}

// share returns the part of the clusters like this one, but without the release, that have turned unhealthy since it
// took the release.
func (b *baseline) share(w *watch) float64 {
	if w.member == nil {
		return 0
	}
	rate := func(fallen, size int) float64 { return min(float64(max(fallen, 0))/float64(max(size, 1)), 1) }
	groups := groupsOf(w.member)
	near := b.sample(groups[0], b.release)
	share := rate(len(near.since(w.At.Time)), near.size)
	if near.size < fewControls {
		all := b.sample(groups[1], b.release)
		share = max(share, rate(len(all.since(w.At.Time)), all.size))
	}
	// Once a release is everywhere, only other components can show an outage. They do not excuse a rollout that never
	// worked, since a broken network plugin takes them down too.
	if w.Worked {
		region, own := b.sample(groups[2], key{}), b.fleet[groups[0]].without(key{})
		share = max(share, rate(len(region.since(w.At.Time))-len(own.since(w.At.Time)), region.size-own.size))
	}
	return share
}

func (b *baseline) sample(g group, without key) sample {
	s, known := b.samples[g]
	if !known {
		if b.samples == nil {
			b.samples = map[group]sample{}
		}
		s = b.fleet[g].without(without).trimmed(b.from)
		b.samples[g] = s
	}
	return s
}
