package main

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/releases"
)

// addon is one component's ManagedResource in one cluster.
type addon struct {
	// at is when it took the new image, if it has, and before is its health at that time.
	at     time.Time
	before health.State
	// started is set once its new pods are up, or would be. broken is set once the image makes them crash.
	started, broken bool
}

// seen returns what a look at its pods shows.
func (a *addon) seen(c *cluster) releases.Observation {
	switch {
	case a.broken, c.troubles > 0:
		return releases.Observation{State: health.Unhealthy, Crashing: true}
	case a.at.IsZero(), a.started:
		return releases.Observation{State: health.Healthy}
	default:
		return releases.Observation{State: health.Progressing}
	}
}

// deploy sends the update that brings a component's new image, and reports whether it was admitted.
func (w *world) deploy(c *cluster, i int) bool {
	a, r := &c.addons[i], w.images[i]
	before := a.seen(c).State
	if !w.gate.admits(c, c.name, r.id.ManagedResource, r.id, before) {
		return false
	}
	a.at, a.before = w.now, before
	w.reportAddon(c, i)

	breaks := func() {
		if a.broken = true; before == health.Healthy {
			if r.failed[c.Project] = true; len(r.failed) == 3 && r.third.IsZero() {
				r.third = w.now
			}
		}
		w.reportAddonSoon(c, i)
	}
	switch strikes := w.strikes(r, c, before == health.Unhealthy); {
	case strikes && !r.late:
		w.after(w.between(10*time.Second, 30*time.Second), breaks)
		return true
	case strikes:
		w.after(w.lateness(), breaks)
	}
	w.after(w.between(15*time.Second, time.Minute), func() {
		a.started = true
		w.reportAddonSoon(c, i)
	})
	return true
}

// reportAddonSoon is for a change in the shoot, which a ManagedResource's conditions show at their next resync.
func (w *world) reportAddonSoon(c *cluster, i int) {
	w.after(w.between(0, w.gate.policy.SyncPeriod.Duration), func() { w.reportAddon(c, i) })
}

func (w *world) reportAddon(c *cluster, i int) {
	a, id := &c.addons[i], w.images[i].id
	m := releases.Member{
		Object: c.name + "/" + id.ManagedResource, Peers: v1alpha1.ReleaseID{ManagedResource: id.ManagedResource}, Place: c.Place,
		Generation: 1, Created: longAgo, State: a.seen(c).State,
	}
	if !a.at.IsZero() {
		m.Generation, m.Stamp = 2, v1alpha1.Rollout{At: metav1.NewTime(a.at), Before: string(a.before), Generation: 1}
		m.Brought = []releases.Brought{{ID: id, To: id.Workload}}
	}
	w.gate.ledger.See(m, w.now)
}

var longAgo = epoch.AddDate(-1, 0, 0)
