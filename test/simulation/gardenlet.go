package main

import (
	"time"
)

// gardenlet reconciles 20 Shoots at once.
type gardenlet struct {
	clusters []*cluster
	upgraded bool
	queue    []*cluster
	busy     int
}

// flow is the state of a Shoot's reconciliation.
type flow struct {
	queued, running bool
	// again is set if it was asked for while it ran.
	again    bool
	failures int
}

func (w *world) enqueue(c *cluster) {
	switch {
	case c.flow.running:
		c.flow.again = true
	case !c.flow.queued:
		c.flow.queued, c.gardenlet.queue = true, append(c.gardenlet.queue, c)
		w.dispatch(c.gardenlet)
	}
}

func (w *world) dispatch(g *gardenlet) {
	const concurrency = 20
	for g.busy < concurrency && len(g.queue) > 0 {
		c := g.queue[0]
		g.queue, g.busy, c.flow.queued, c.flow.running = g.queue[1:], g.busy+1, false, true
		w.beginOperation(c)
		// Even a flow that changes nothing takes its time.
		w.after(w.between(5*time.Second, 30*time.Second), func() { w.step(c, 0) })
	}
}

// step deploys the components from the given one on, and then rolls the nodes. A denial stops all that comes after it.
func (w *world) step(c *cluster, next int) {
	for i := next; i < components && c.gardenlet.upgraded; i++ {
		if !c.addons[i].at.IsZero() || w.images[i].withdrawn {
			continue
		}
		if w.deploy(c, i) {
			w.after(w.between(4*time.Second, 10*time.Second), func() { w.step(c, i+1) })
		} else {
			w.finish(c, &denial)
		}
		return
	}
	takes, failure := w.rollNodes(c)
	w.after(takes, func() { w.finish(c, failure()) })
}

// finish ends an attempt. One that has failed is retried after 5 ms × 2ⁿ.
func (w *world) finish(c *cluster, failure *lastError) {
	w.endOperation(c, failure)
	c.flow.running, c.gardenlet.busy = false, c.gardenlet.busy-1
	if failure == nil {
		c.flow.failures = 0
	} else if len(failure.codes) == 0 {
		w.after(min(5*time.Millisecond<<min(c.flow.failures, 20), 1000*time.Second), func() { w.enqueue(c) })
		c.flow.failures++
	}
	if c.flow.again {
		c.flow.again = false
		w.enqueue(c)
	}
	w.dispatch(c.gardenlet)
}
