package controllers

import (
	"context"
	"runtime/debug"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
)

// Rush makes the reconcilers give way while many reviews are under way. Both wait for the same API server, and a review
// that waits too long passes unchecked, where a condition is only late. The zero value is ready to use.
type Rush struct {
	reviews atomic.Int32
	// until is a Unix time in nanoseconds.
	until atomic.Int64
}

// Review counts one until done is called.
func (r *Rush) Review() (done func()) {
	const many, lingers = 8, time.Second
	if r.reviews.Add(1) >= many {
		r.until.Store(time.Now().Add(lingers).UnixNano())
	}
	return func() { r.reviews.Add(-1) }
}

func (r *Rush) isOver() bool { return time.Now().UnixNano() >= r.until.Load() }

// LendMemory raises Go's memory limit to that many bytes during each rush, until the context ends. Against a limit
// that fits a full seed at rest, a rush would spend most of its CPU on collecting garbage.
func (r *Rush) LendMemory(ctx context.Context, limit int64) {
	const lingers = 10 * time.Second
	atRest := debug.SetMemoryLimit(-1)
	if limit <= atRest {
		return
	}
	defer debug.SetMemoryLimit(atRest)
	wait.UntilWithContext(ctx, func(context.Context) {
		if time.Since(time.Unix(0, r.until.Load())) < lingers {
			debug.SetMemoryLimit(limit)
		} else {
			debug.SetMemoryLimit(atRest)
		}
	}, time.Second/2)
}

// lane is shared by callers that go one by one during a rush, and all at once at other times.
type lane struct {
	rush  *Rush
	taken chan struct{}
}

func (r *Rush) newLane() lane { return lane{r, make(chan struct{}, 1)} }

// enter waits for the caller's turn, or for the end of its context.
func (l lane) enter(ctx context.Context) (leave func()) {
	if l.rush.isOver() {
		return func() {}
	}
	select {
	case <-ctx.Done():
		return func() {}
	case l.taken <- struct{}{}:
	}
	if leave = func() { <-l.taken }; l.rush.isOver() {
		leave()
		return func() {}
	}
	return leave
}

// inLane is a cluster whose checks give way to a rush.
type inLane struct {
	gate.Cluster
	lane lane
}

func (c inLane) RunChecks(ctx context.Context, subject health.Subject, checks []health.Check, now time.Time) []health.Result {
	defer c.lane.enter(ctx)()
	return c.Cluster.RunChecks(ctx, subject, checks, now)
}
