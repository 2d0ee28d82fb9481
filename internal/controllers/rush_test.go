package controllers

import (
	"context"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func TestReconcilersGoOneByOneOnlyDuringARush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rush Rush
		lane := rush.newLane()
		// waits enters the lane, and stays in it.
		waits := func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			lane.enter(ctx)
			return ctx.Err() != nil
		}
		rush.Review()
		if first, second := waits(), waits(); first || second {
			t.Fatal("one review makes a rush")
		}
		for range 10 {
			rush.Review()
		}
		if first, second := waits(), waits(); first || !second {
			t.Fatalf("in a rush, the first waits: %t, and the second: %t", first, second)
		}
		if time.Sleep(time.Second); waits() {
			t.Fatal("the rush does not end")
		}
	})
}

func TestMemoryIsLentForARushAndTakenBack(t *testing.T) {
	const atRest, inRush = 1 << 40, 2 << 40
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(atRest))
	synctest.Test(t, func(t *testing.T) {
		var rush Rush
		go rush.LendMemory(t.Context(), inRush)
		expect := func(after time.Duration, want int64) {
			t.Helper()
			time.Sleep(after)
			if got := debug.SetMemoryLimit(-1); got != want {
				t.Fatalf("the limit is %d, not %d", got, want)
			}
		}
		expect(time.Second, atRest)
		for range 10 {
			rush.Review()
		}
		expect(time.Second, inRush)
		expect(time.Minute, atRest)
	})
}
