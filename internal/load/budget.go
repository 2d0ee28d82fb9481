package load

import (
	"cmp"
	"slices"
	"sync"
)

// Memory is the budget that all reviews and reconciliations of this process share for payloads.
var Memory = NewBudget(budgetBytes)

// budgetBytes leaves the other half of 512 MiB to the program, the watch caches of a full seed, and garbage.
const budgetBytes = 256 << 20

const (
	// smallLease is the most that everyday payloads need. Background work of that size never gives way to a review,
	// since it would free too little.
	smallLease = 8 << 20
	maxWaiting = 256
)

// Priority says who gets memory first.
type Priority int

// The priorities, from the highest.
const (
	Review Priority = iota
	Background
	priorities
)

func (p Priority) String() string { return [...]string{"review", "background"}[p] }

// Budget shares out memory as leases. Those that wait for it are served by priority, and then the smallest first.
type Budget struct {
	size int64
	// grown signals that more than a few small leases are held.
	grown chan struct{}

	mutex    sync.Mutex
	byTenant map[string]int64
	queue    []*waiter
	stats    Stats
	// peak is the most that was held since takePeak.
	peak int64
}

// Stats are the state and the history of a Budget. The arrays are indexed by Priority.
type Stats struct {
	Held    int64
	Waiting [priorities]int
	// Waits counts the times that a lease has queued.
	Waits [priorities]int
	// TooLarge, QueueFull and TimedOut count the times that one has given up.
	TooLarge, QueueFull, TimedOut [priorities]int
}

type waiter struct {
	lease  *Lease
	size   int64
	answer chan error
}

// NewBudget returns a budget of that many bytes.
func NewBudget(size int64) *Budget {
	return &Budget{size: size, grown: make(chan struct{}, 1), byTenant: map[string]int64{}}
}

// Lease returns an empty lease, which can grow to three quarters of the budget and must be closed. The tenant is the
// namespace of the object that it is for.
func (b *Budget) Lease(priority Priority, tenant string) *Lease {
	return &Lease{budget: b, priority: priority, tenant: tenant, limit: b.largestLease()}
}

func (b *Budget) largestLease() int64 { return b.size / 4 * 3 }

// Stats returns a snapshot.
func (b *Budget) Stats() Stats {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.stats
}

// takePeak returns the most that was held since the last call.
func (b *Budget) takePeak() int64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	peak := b.peak
	b.peak = b.stats.Held
	return peak
}

// The methods below need the mutex.

// hasRoom reports whether a lease may grow to that size. The larger a lease or its tenant's share, the more must stay
// free, so that large payloads never use up the room for small ones, nor one tenant that for the others.
func (b *Budget) hasRoom(l *Lease, size int64) bool {
	growth := size - l.held
	return l.alone || b.size-b.stats.Held-growth >= max(size/6, (b.byTenant[l.tenant]+growth)/8)
}

// mustGiveWay reports whether a lease of that size keeps memory from a waiting review.
func (b *Budget) mustGiveWay(l *Lease, size int64) bool {
	return l.priority == Background && size > smallLease && b.stats.Waiting[Review] > 0
}

func (b *Budget) resize(l *Lease, size int64) {
	growth := size - l.held
	l.held = size
	b.stats.Held += growth
	if b.byTenant[l.tenant] += growth; b.byTenant[l.tenant] == 0 {
		delete(b.byTenant, l.tenant)
	}
	if b.stats.Held > max(b.peak, smallLease) {
		b.peak = b.stats.Held
		select {
		case b.grown <- struct{}{}:
		default:
		}
	}
}

// enqueue turns away the last in line if the queue is full, so a flood of large payloads cannot lock out a small one.
func (b *Budget) enqueue(w *waiter) {
	b.queue = append(b.queue, w)
	slices.SortStableFunc(b.queue, func(x, y *waiter) int {
		return cmp.Or(cmp.Compare(x.lease.priority, y.lease.priority), cmp.Compare(x.size, y.size))
	})
	b.stats.Waiting[w.lease.priority]++
	b.stats.Waits[w.lease.priority]++
	if b.serve(); len(b.queue) > maxWaiting {
		last := b.queue[maxWaiting]
		b.stats.QueueFull[last.lease.priority]++
		b.dequeue(last, errQueueFull)
	}
}

func (b *Budget) dequeue(w *waiter, answer error) {
	b.queue = slices.DeleteFunc(b.queue, func(other *waiter) bool { return other == w })
	b.stats.Waiting[w.lease.priority]--
	w.answer <- answer
}

// serve gives every waiter for which there is room what it has asked for.
func (b *Budget) serve() {
	for _, w := range slices.Clone(b.queue) {
		if b.hasRoom(w.lease, w.size) && !b.mustGiveWay(w.lease, w.size) {
			b.resize(w.lease, w.size)
			b.dequeue(w, nil)
		}
	}
}
