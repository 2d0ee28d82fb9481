package controllers

import (
	"sync"
	"sync/atomic"
	"time"
)

// Rush makes the reconcilers give way while many reviews are under way. Both wait for the same API server, and a review
// that waits too long passes unchecked, where a condition is only late. The zero value is ready to use.
type Rush struct {
	reviews atomic.Int32
	// until is a Unix time in nanoseconds.
	until atomic.Int64
	lane  sync.Mutex
}

// Review counts one until done is called.
func (r *Rush) Review() (done func()) {
	const many, lingers = 8, time.Second
	if r.reviews.Add(1) >= many {
		r.until.Store(time.Now().Add(lingers).UnixNano())
	}
	return func() { r.reviews.Add(-1) }
}

// giveWay lets one caller through at a time during a rush, and all at other times.
func (r *Rush) giveWay() (done func()) {
	isOver := func() bool { return time.Now().UnixNano() >= r.until.Load() }
	if isOver() {
		return func() {}
	}
	r.lane.Lock()
	if isOver() {
		r.lane.Unlock()
		return func() {}
	}
	return r.lane.Unlock
}
