package controllers

import (
	"context"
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
		if rush.Review(); waits() || waits() {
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
