package controllers

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestReconcilersGoOneByOneOnlyDuringARush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rush Rush
		rush.Review()
		rush.giveWay()
		if !rush.lane.TryLock() {
			t.Fatal("one review makes a rush")
		}
		rush.lane.Unlock()

		for range 10 {
			rush.Review()
		}
		done := rush.giveWay()
		if rush.lane.TryLock() {
			t.Fatal("a second reconciler may go")
		}
		time.Sleep(time.Second)
		rush.giveWay() // It would wait for ever if the rush were not over.
		done()
	})
}
