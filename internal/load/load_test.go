package load

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestReconcilersGoOneByOneOnlyUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var monitor Monitor
		limiter := monitor.NewLimiter()
		// waits acquires the limiter, and never releases it.
		waits := func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			limiter.Acquire(ctx)
			return ctx.Err() != nil
		}
		monitor.StartReview()
		if first, second := waits(), waits(); first || second {
			t.Fatal("one review counts as high load")
		}
		for range 10 {
			monitor.StartReview()
		}
		if first, second := waits(), waits(); first || !second {
			t.Fatalf("under load, the first waits: %t, and the second: %t", first, second)
		}
		if time.Sleep(time.Second); waits() {
			t.Fatal("the load stays high")
		}
	})
}

func TestTheMemoryLimitRisesUnderLoadAndFallsAgain(t *testing.T) {
	const atRest, underLoad = 1 << 40, 2 << 40
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(atRest))
	synctest.Test(t, func(t *testing.T) {
		var monitor Monitor
		budget := NewBudget(budgetBytes)
		go monitor.RaiseMemoryLimit(t.Context(), underLoad, budget)
		expect := func(after time.Duration, want int64) {
			t.Helper()
			time.Sleep(after)
			if got := debug.SetMemoryLimit(-1); got != want {
				t.Fatalf("the limit is %d, not %d", got, want)
			}
		}
		expect(time.Second, atRest)
		for range 10 {
			monitor.StartReview()
		}
		expect(time.Second, underLoad)
		expect(time.Minute, atRest)

		small := budget.Lease(Background, "a")
		if err := small.Use(16 << 20); err != nil {
			t.Fatal(err)
		}
		expect(time.Second, atRest)
		small.Close()

		lease := budget.Lease(Review, "a")
		if err := lease.Use(100 << 20); err != nil {
			t.Fatal(err)
		}
		expect(time.Millisecond, atRest+100<<20)
		expect(time.Minute, atRest+100<<20)
		lease.Close()
		expect(time.Second, atRest+100<<20)
		expect(time.Minute, atRest)
	})
}

func TestAHeapThatOutgrowsItsLimitKeepsSomeRoom(t *testing.T) {
	const atRest, underLoad, kept = 48 << 20, 1 << 30, 64 << 20
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(atRest))
	synctest.Test(t, func(t *testing.T) {
		go new(Monitor).RaiseMemoryLimit(t.Context(), underLoad, NewBudget(budgetBytes))
		heap := make([]byte, kept)
		runtime.GC()
		time.Sleep(time.Minute)
		if limit := debug.SetMemoryLimit(-1); limit < kept+leastRoom || limit > 2*kept {
			t.Errorf("the limit is %d MiB", limit>>20)
		}
		runtime.KeepAlive(heap)
		debug.FreeOSMemory()
		time.Sleep(time.Minute)
		if limit := debug.SetMemoryLimit(-1); limit != atRest {
			t.Errorf("the limit stays at %d MiB", limit>>20)
		}
	})
}
