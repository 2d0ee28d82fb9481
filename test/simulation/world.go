package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

const (
	clustersPerGardenlet = 250
	regions, providers   = 8, 4
	// With one machine image for each provider, that makes 40 releases.
	components = 36
	duration   = 4 * time.Hour
)

var (
	epoch  = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	minors = []string{"1.33", "1.34", "1.35", "1.36"}
)

// scenario is one run.
type scenario struct {
	seed, gardenlets int
	maxUnproven      int32
}

// world is a landscape with one healthgate of two replicas. Time passes in steps of a second.
type world struct {
	scenario
	*rand.Rand
	now time.Time
	// agenda holds what is to happen in each second.
	agenda [][]func()

	clusters []*cluster
	byName   map[string]*cluster
	// images holds the release of each component, and machineImages that of each provider.
	images        [components]*release
	machineImages map[string]*release
	byID          map[v1alpha1.ReleaseID]*release
	gate          *healthgate
}

type cluster struct {
	// name is its namespace in the seed.
	name string
	releases.Place
	gardenlet *gardenlet
	// troubles counts what makes it ill now, whatever it runs.
	troubles int
	// lacksQuota is set if its owner's account has no room for new nodes.
	lacksQuota bool

	addons [components]addon
	shoot  shootState
	flow   flow
}

func play(s scenario) result {
	w := &world{
		scenario: s, Rand: rand.New(rand.NewPCG(uint64(s.seed), 0)), now: epoch, agenda: make([][]func(), duration/time.Second),
		byName: map[string]*cluster{}, machineImages: map[string]*release{}, byID: map[v1alpha1.ReleaseID]*release{},
	}
	w.gate = newHealthgate(w)
	w.populate()
	w.planReleases()
	w.planTroubles()
	for second := range w.agenda {
		w.now = epoch.Add(time.Duration(second) * time.Second)
		// An entry may add others to the same second.
		for len(w.agenda[second]) > 0 {
			due := w.agenda[second]
			w.agenda[second] = nil
			for _, do := range due {
				do()
			}
		}
		w.gate.round(context.Background())
	}
	return w.result()
}

func (w *world) after(delay time.Duration, do func()) {
	if second := int((w.now.Sub(epoch) + delay) / time.Second); second < len(w.agenda) {
		w.agenda[second] = append(w.agenda[second], do)
	}
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.Int64N(int64(most-least)+1)).Truncate(time.Second)
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

// populate makes about a quarter as many projects as clusters. Most are small, and the largest has one in fifty.
func (w *world) populate() {
	projects := w.gardenlets * clustersPerGardenlet / 4
	for g := range w.gardenlets {
		own, region := &gardenlet{}, g%regions
		for range clustersPerGardenlet {
			share := w.Float64()
			project := int(share * share * float64(projects))
			c := &cluster{name: fmt.Sprint("shoot-", len(w.clusters)), gardenlet: own, lacksQuota: project%33 == 7, Place: releases.Place{
				Project: fmt.Sprint("garden-", project), Region: fmt.Sprint("region-", region),
				Segment: v1alpha1.Segment{Provider: fmt.Sprint("provider-", region%providers), Kubernetes: minors[w.IntN(len(minors))], Architecture: "amd64"},
			}}
			if w.chance(0.1) {
				c.Architecture = "arm64"
			}
			w.clusters, w.byName[c.name], own.clusters = append(w.clusters, c), c, append(own.clusters, c)
		}
		// The seeds get the new Gardener within half an hour, and each then reconciles all of its Shoots.
		w.after(w.between(0, 30*time.Minute), func() {
			own.upgraded = true
			for _, c := range own.clusters {
				w.enqueue(c)
			}
		})
	}
}

// planTroubles adds what is no release's fault. In a troubled cluster the pods of every component crash, and nothing
// says why: that is the hardest case to tell from a faulty release.
func (w *world) planTroubles() {
	trouble := func(c *cluster, from, lasts time.Duration) {
		w.after(from, func() { w.setTroubles(c, +1) })
		w.after(from+lasts, func() { w.setTroubles(c, -1) })
	}
	const illShare, illFor = 0.02, 2 * time.Hour
	exponential := func(mean time.Duration) time.Duration { return time.Duration(w.ExpFloat64() * float64(mean)) }
	for _, c := range w.clusters {
		from := exponential(time.Duration(float64(illFor) / illShare))
		if w.chance(illShare) {
			c.troubles++
			w.after(exponential(illFor), func() { w.setTroubles(c, -1) })
		}
		if from < duration {
			trouble(c, from, exponential(illFor))
		}
		w.reportAll(c)
	}

	// One outage falls into the rollout, and one after it.
	for _, from := range []time.Duration{w.between(0, time.Hour), w.between(time.Hour, duration-time.Hour)} {
		region, share, lasts := fmt.Sprint("region-", w.IntN(regions)), 0.3+0.7*w.Float64(), w.between(10*time.Minute, 40*time.Minute)
		for _, c := range w.clusters {
			if c.Region == region && w.chance(share) {
				trouble(c, from+w.between(0, time.Minute), lasts+w.between(0, 5*time.Minute))
			}
		}
	}

	// The largest tenant takes down all of its own clusters.
	from := w.between(0, 2*time.Hour)
	for _, c := range w.clusters {
		if c.Project == "garden-0" {
			trouble(c, from, 30*time.Minute)
		}
	}
}

func (w *world) setTroubles(c *cluster, change int) {
	c.troubles += change
	for i := range c.addons {
		w.reportAddonSoon(c, i)
	}
	w.reportShootSoon(c)
}

func (w *world) reportAll(c *cluster) {
	for i := range c.addons {
		w.reportAddon(c, i)
	}
	w.reportShoot(c)
}
