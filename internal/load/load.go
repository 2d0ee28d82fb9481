// Package load puts reviews before background work where they compete: for the API server, and for the memory in which
// payloads are decoded. A review that waits too long passes unchecked, whereas a condition is only late.
package load

import (
	"context"
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// Monitor tells whether the load is high. The zero value is ready to use.
type Monitor struct {
	reviews atomic.Int32
	// highUntil is a Unix time in nanoseconds.
	highUntil atomic.Int64
}

// StartReview counts a review as under way until done is called.
func (m *Monitor) StartReview() (done func()) {
	const many, lingers = 8, time.Second
	if m.reviews.Add(1) >= many {
		m.highUntil.Store(time.Now().Add(lingers).UnixNano())
	}
	return func() { m.reviews.Add(-1) }
}

func (m *Monitor) isHigh() bool { return time.Now().UnixNano() < m.highUntil.Load() }

// RaiseMemoryLimit adjusts Go's memory limit until the context ends. It adds what the budget's leases hold if that is
// much, and makes it at least underLoad while the load is high.
//
// Under a limit that fits a seed at rest, a large payload or a burst of reviews would spend most of its CPU on collecting
// garbage. So would a larger seed, for which it rises up to underLoad too.
func (m *Monitor) RaiseMemoryLimit(ctx context.Context, underLoad int64, budget *Budget) {
	const lingers = 10 * time.Second
	// Leases are estimates from above. The pre-flight checks, which follow each other within seconds, need no higher limit
	// as long as it can rise for what they really take.
	const fitsAtRest = 32 << 20
	atRest := debug.SetMemoryLimit(-1)
	if atRest == math.MaxInt64 {
		return
	}
	defer debug.SetMemoryLimit(atRest)
	ticker := time.NewTicker(time.Second / 2)
	defer ticker.Stop()
	var (
		leased   int64
		leasedAt time.Time
		current  = atRest
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-budget.grown:
		}
		peak := budget.takePeak()
		if peak < fitsAtRest && underLoad > atRest {
			peak = 0
		}
		if peak >= leased || time.Since(leasedAt) > lingers {
			leased, leasedAt = peak, time.Now()
		}
		// A single large allocation can overshoot the limit, so a full budget does not add all of its size.
		limit := atRest + min(leased, budget.largestLease())
		if limit = max(limit, min(limitWithRoom(), underLoad)); time.Since(time.Unix(0, m.highUntil.Load())) < lingers {
			limit = max(limit, underLoad)
		}
		// Setting it stops the world.
		if limit != current {
			debug.SetMemoryLimit(limit)
			current = limit
		}
	}
}

// Limiter lets its callers work one at a time while the load is high, and all at once otherwise.
type Limiter struct {
	monitor *Monitor
	taken   chan struct{}
}

// NewLimiter returns one whose callers do not wait for those of any other.
func (m *Monitor) NewLimiter() Limiter { return Limiter{m, make(chan struct{}, 1)} }

// Acquire waits for the caller's turn, or for the end of its context.
func (l Limiter) Acquire(ctx context.Context) (release func()) {
	if !l.monitor.isHigh() {
		return func() {}
	}
	select {
	case <-ctx.Done():
		return func() {}
	case l.taken <- struct{}{}:
	}
	// If the load has fallen meanwhile, let the other callers through at once.
	if release = func() { <-l.taken }; !l.monitor.isHigh() {
		release()
		return func() {}
	}
	return release
}
