package main

import (
	"fmt"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// reach is which clusters a fault breaks.
type reach string

const (
	all        reach = "all"
	aFifth     reach = "a fifth"
	oneSegment reach = "one segment"
)

type fault struct {
	reach reach
	// late faults show after an hour.
	late bool
}

var faults = []fault{{all, false}, {aFifth, false}, {oneSegment, false}, {all, true}, {aFifth, true}, {oneSegment, true}}

func (f fault) String() string {
	if f.late {
		return string(f.reach) + ", after an hour"
	}
	return string(f.reach) + ", at once"
}

// release is a component's image or a provider's machine image, and what became of it.
type release struct {
	id v1alpha1.ReleaseID
	// fault is zero if it is sound. segment is the one that a fault of one segment breaks.
	fault
	segment v1alpha1.Segment
	// withdrawn is set once the operators have taken it out, ten minutes after it was found Bad.
	withdrawn bool

	// victims holds when each cluster was admitted that it breaks. illVictims counts those that were unhealthy already,
	// which the cap does not hold, or whose update fails anyway.
	victims    []time.Time
	illVictims int
	// failed holds the projects in which it has visibly broken a healthy cluster, and third when they became three.
	failed map[string]bool
	third  time.Time

	// heldFor is how long it was Failing or Bad.
	heldFor time.Duration
	wasBad  bool
	last    v1alpha1.ReleaseRecord
}

// planReleases gives each fault to one component, and two to machine images. Those take turns from run to run.
func (w *world) planReleases() {
	add := func(id v1alpha1.ReleaseID) *release {
		w.byID[id] = &release{id: id, failed: map[string]bool{}}
		return w.byID[id]
	}
	for i := range w.images {
		w.images[i] = add(v1alpha1.ReleaseID{ManagedResource: fmt.Sprint("addon-", i), Workload: "Deployment/main", Image: "main:2"})
	}
	for i := range providers {
		w.machineImages[fmt.Sprint("provider-", i)] = add(v1alpha1.ReleaseID{Provider: fmt.Sprint("provider-", i), Image: "linux:" + newMachineImage})
	}
	segments := []v1alpha1.Segment{{Architecture: "arm64"}, {Kubernetes: minors[w.IntN(len(minors))]}, {Provider: fmt.Sprint("provider-", w.IntN(providers))}}
	for i, component := range w.Perm(components)[:len(faults)] {
		w.images[component].fault, w.images[component].segment = faults[i], segments[w.IntN(3)]
	}
	for i, provider := range w.Perm(providers)[:2] {
		r := w.machineImages[fmt.Sprint("provider-", provider)]
		r.fault, r.segment = faults[(2*w.seed+i)%len(faults)], segments[w.IntN(2)]
	}

	for _, c := range w.clusters {
		if w.chance(0.3) {
			w.after(w.between(0, 2*time.Hour), func() { w.maintain(c) })
		}
	}
}

// strikes reports whether the release breaks a cluster that it has just been admitted to.
func (w *world) strikes(r *release, c *cluster, ill bool) bool {
	inSegment := c.Provider == r.segment.Provider || c.Kubernetes == r.segment.Kubernetes || c.Architecture == r.segment.Architecture
	if r.reach == all || r.reach == aFifth && w.chance(0.2) || r.reach == oneSegment && inSegment {
		r.victims, r.illVictims = append(r.victims, w.now), r.illVictims+count(ill)
		return true
	}
	return false
}

func (r *release) isSound() bool { return r.reach == "" }

func (w *world) lateness() time.Duration { return w.between(55*time.Minute, 65*time.Minute) }
