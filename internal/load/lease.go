package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

var (
	// ErrNoRoom means that others hold the memory just now. Work that Run has called must return it, and is called again.
	ErrNoRoom = errors.New("other payloads take up healthgate's memory")
	// ErrOverLimit means that the work needs more than any lease can have.
	ErrOverLimit = errors.New("it needs more memory than healthgate gives to one check")

	errQueueFull = errors.New("too many payloads are waiting for healthgate's memory")
	errTimedOut  = errors.New("time ran out in the queue for healthgate's memory")
)

// Lease is the share of a Budget that one review or reconciliation holds. No lease waits while it holds anything, so
// none can deadlock. Use, Free and Reserve are safe for concurrent use, and grant everything on a nil Lease.
type Lease struct {
	budget   *Budget
	priority Priority
	tenant   string
	limit    int64
	alone    bool

	// The budget's mutex guards the rest. held is taken from the budget, and used is the part of it that is in use.
	held, used int64
	// wanted is the size that was last refused with ErrNoRoom.
	wanted          int64
	running, closed bool
}

// Alone returns a lease on a whole budget of its own, for a command that checks one thing. It need not be closed.
func Alone() *Lease { return &Lease{budget: NewBudget(budgetBytes), limit: budgetBytes, alone: true} }

type leaseKey struct{}

// WithLease returns a context whose work takes its memory from the lease, as it takes its time from the deadline.
func WithLease(ctx context.Context, l *Lease) context.Context {
	return context.WithValue(ctx, leaseKey{}, l)
}

// LeaseOf returns the context's lease, or nil.
func LeaseOf(ctx context.Context) *Lease {
	l, _ := ctx.Value(leaseKey{}).(*Lease)
	return l
}

// Use counts that many bytes as in use, or returns ErrNoRoom or ErrOverLimit. It never waits.
func (l *Lease) Use(bytes int64) error {
	if l == nil {
		return nil
	}
	l.budget.mutex.Lock()
	defer l.budget.mutex.Unlock()
	if err := l.allows(l.used + bytes); err != nil {
		return err
	}
	if err := l.grow(l.used + bytes); err != nil {
		return err
	}
	l.used += bytes
	return nil
}

// Allows returns ErrOverLimit if the lease could never have that many bytes more.
func (l *Lease) Allows(bytes int64) error {
	if l == nil {
		return nil
	}
	l.budget.mutex.Lock()
	defer l.budget.mutex.Unlock()
	return l.allows(l.used + bytes)
}

func (l *Lease) allows(size int64) error {
	if size <= l.limit {
		return nil
	}
	l.budget.stats.TooLarge[l.priority]++
	return fmt.Errorf("%w, which is %d MiB", ErrOverLimit, l.limit>>20)
}

// Free undoes Use. The lease keeps the room until Trim or Close.
func (l *Lease) Free(bytes int64) {
	if l == nil {
		return
	}
	l.budget.mutex.Lock()
	defer l.budget.mutex.Unlock()
	l.used -= bytes
}

// Reserve makes room for that many bytes more, or for as many as the limit allows, or returns ErrNoRoom. It takes an
// estimate, so that work that will not fit waits before it has begun.
func (l *Lease) Reserve(bytes int64) error {
	if l == nil {
		return nil
	}
	l.budget.mutex.Lock()
	defer l.budget.mutex.Unlock()
	return l.grow(min(l.used+bytes, l.limit))
}

func (l *Lease) grow(size int64) error {
	size = max(size, l.held)
	if l.closed || l.budget.mustGiveWay(l, size) || size > l.held && !l.budget.hasRoom(l, size) {
		l.wanted = size
		return ErrNoRoom
	}
	l.budget.resize(l, size)
	return nil
}

// Trim gives back what is not in use, but for that many bytes.
func (l *Lease) Trim(spare int64) {
	l.budget.mutex.Lock()
	defer l.budget.mutex.Unlock()
	l.shrink(l.used + spare)
}

func (l *Lease) shrink(size int64) {
	l.budget.resize(l, min(size, l.held))
	l.budget.serve()
}

// Run calls work. Each time that returns ErrNoRoom, having dropped all that it made, the lease gives everything back,
// queues for more, and calls it again. A lease that is already in use cannot queue, and returns ErrNoRoom.
func (l *Lease) Run(ctx context.Context, work func() error) error {
	b := l.budget
	b.mutex.Lock()
	inUse := l.running || l.used > 0
	l.running = l.running || !inUse
	b.mutex.Unlock()
	if inUse {
		return work()
	}
	defer func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if l.running = false; l.closed {
			l.shrink(0)
		}
	}()

	for granted := int64(0); ; {
		err := work()
		if !errors.Is(err, ErrNoRoom) {
			return err
		}
		if granted, err = l.await(ctx, granted); err != nil {
			return err
		}
	}
}

// await empties the lease, and waits for what it last wanted. If the last grant was too small it asks for at least
// twice that, so the work starts over only a few times.
func (l *Lease) await(ctx context.Context, lastGrant int64) (granted int64, _ error) {
	b := l.budget
	b.mutex.Lock()
	w := &waiter{lease: l, size: l.wanted, answer: make(chan error, 1)}
	if w.size > lastGrant {
		w.size = min(max(w.size, 2*lastGrant), l.limit)
	}
	l.used = 0
	b.resize(l, 0)
	if l.closed || ctx.Err() != nil {
		b.stats.TimedOut[l.priority]++
		w.answer <- errTimedOut
		b.serve()
	} else {
		b.enqueue(w)
	}
	b.mutex.Unlock()

	defer context.AfterFunc(ctx, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if slices.Contains(b.queue, w) {
			b.stats.TimedOut[l.priority]++
			b.dequeue(w, errTimedOut)
			b.serve()
		}
	})()
	return w.size, <-w.answer
}

// Close gives everything back. Work that has outlived its deadline still holds its memory, so if Run is under way that
// happens only when it returns.
func (l *Lease) Close() {
	l.budget.mutex.Lock()
	defer l.budget.mutex.Unlock()
	if l.closed = true; !l.running {
		l.shrink(0)
	}
}
