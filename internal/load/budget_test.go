package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

// holding returns a lease that has that many MiB in use.
func holding(t *testing.T, b *Budget, priority Priority, tenant string, size int64) *Lease {
	t.Helper()
	l := b.Lease(priority, tenant)
	if err := l.Use(size * mib); err != nil {
		t.Fatal(err)
	}
	return l
}

// need waits for that many MiB, calls then, and gives them back.
func need(ctx context.Context, l *Lease, size int64, then func()) error {
	defer l.Close()
	err := l.Run(ctx, func() error { return l.Use(size * mib) })
	if err == nil {
		then()
	}
	return err
}

func TestReviewsAreServedFirstAndThenTheSmallest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(budgetBytes)
		first := holding(t, b, Review, "a", 190)
		var order []string
		for _, c := range []struct {
			priority Priority
			size     int64
		}{{Background, 130}, {Review, 150}, {Background, 125}, {Review, 140}} {
			go func() {
				_ = need(t.Context(), b.Lease(c.priority, "b"), c.size, func() { order = append(order, fmt.Sprint(c.priority, c.size)) })
			}()
			synctest.Wait()
		}
		if stats := b.Stats(); stats.Waiting != [...]int{2, 2} {
			t.Fatalf("got %+v", stats)
		}
		first.Close()
		synctest.Wait()
		if want := []string{"review 140", "review 150", "background 125", "background 130"}; !slices.Equal(order, want) {
			t.Errorf("got %q", order)
		}
		if stats := b.Stats(); stats != (Stats{Waits: [...]int{2, 2}}) {
			t.Errorf("got %+v", stats)
		}
	})
}

func TestLargeBackgroundWorkGivesWayToAWaitingReview(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(budgetBytes)
		large, small := b.Lease(Background, "a"), holding(t, b, Background, "a", 1)
		starts, done := 0, make(chan error)
		go func() {
			done <- large.Run(t.Context(), func() error {
				starts++
				err := large.Use(100 * mib)
				for i := 0; i < 100 && err == nil; i++ {
					time.Sleep(time.Second)
					err = errors.Join(small.Use(1), large.Use(1))
				}
				return err
			})
		}()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if err := errors.Join(need(ctx, b.Lease(Review, "b"), 150, func() {}), <-done); err != nil || starts != 2 || small.used != mib+101 {
			t.Errorf("got %v after %d starts, and the small lease uses %d bytes", err, starts, small.used)
		}
	})
}

func TestOneTenantCannotUseUpTheRoomOfAnother(t *testing.T) {
	b := NewBudget(budgetBytes)
	for size := int64(192 * mib); size > 0; {
		if b.Lease(Review, "hostile").Use(size) != nil {
			size /= 2
		}
	}
	holding(t, b, Review, "other", 20)
}

func TestLargePayloadsLeaveRoomForSmallOnes(t *testing.T) {
	b := NewBudget(budgetBytes)
	for i := 0; b.Lease(Review, fmt.Sprint(i)).Use(32*mib) == nil; {
		i++
	}
	holding(t, b, Review, "other", 4)
}

func TestGivingUpNamesTheCauseAndIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(budgetBytes)
		if err := need(t.Context(), b.Lease(Review, "a"), 193, nil); !errors.Is(err, ErrOverLimit) {
			t.Errorf("past the limit: got %v", err)
		}
		defer holding(t, b, Review, "a", 190).Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		answers := map[int64]chan error{100: make(chan error, maxWaiting), 90: make(chan error, 1)}
		for _, size := range append(slices.Repeat([]int64{100}, maxWaiting), 90) {
			go func() { answers[size] <- need(ctx, b.Lease(Review, "b"), size, nil) }()
			synctest.Wait()
		}
		if larger, smaller := <-answers[100], <-answers[90]; !errors.Is(larger, errQueueFull) || !errors.Is(smaller, errTimedOut) {
			t.Errorf("a larger one got %v, and the smaller one %v", larger, smaller)
		}
		synctest.Wait()
		want := Stats{Held: 190 * mib, Waits: [...]int{maxWaiting + 1, 0}, TooLarge: [...]int{1, 0}, QueueFull: [...]int{1, 0}, TimedOut: [...]int{maxWaiting, 0}}
		if got := b.Stats(); got != want {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAbandonedWorkKeepsItsMemoryUntilItEnds(t *testing.T) {
	b := NewBudget(budgetBytes)
	l := b.Lease(Review, "a")
	err := l.Run(t.Context(), func() error {
		err := l.Use(mib)
		if l.Close(); err != nil || b.Stats().Held != mib {
			t.Errorf("got %v and %+v", err, b.Stats())
		}
		return l.Use(1)
	})
	if err == nil || b.Stats().Held != 0 {
		t.Errorf("got %v and %+v", err, b.Stats())
	}
}

// Each piece of work takes its memory in steps, as a review does for two payloads. A deadlock would fail the bubble.
func TestWorkThatGrowsAlwaysEndsAndKeepsToTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			b       = NewBudget(budgetBytes)
			random  = rand.New(rand.NewPCG(1, 2))
			inUse   atomic.Int64
			working sync.WaitGroup
		)
		for range 200 {
			l := b.Lease(Priority(random.IntN(2)), fmt.Sprint(random.IntN(3)))
			step, pause := int64(48*mib)>>random.IntN(8), time.Duration(random.IntN(1000))
			working.Go(func() {
				defer l.Close()
				err := l.Run(t.Context(), func() error {
					for range 4 {
						if err := l.Use(step); err != nil {
							return err
						}
						defer inUse.Add(-step)
						if total := inUse.Add(step); total > budgetBytes {
							t.Errorf("%d bytes are in use", total)
						}
						time.Sleep(pause)
					}
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		working.Wait()
		if stats := b.Stats(); stats.Held != 0 || stats.Waits[Review] == 0 || len(b.byTenant) > 0 {
			t.Errorf("got %+v and %v", stats, b.byTenant)
		}
	})
}
