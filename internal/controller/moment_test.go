package controller

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestMomentsAreSpreadEvenlyOverThePeriod(t *testing.T) {
	const period, objects = 30 * time.Second, 6000
	now := time.Now()
	var perSecond [31]int
	for i := range objects {
		name := fmt.Sprint("shoot--a--", i, "/addon")
		after := UntilMoment(name, period, now)
		if next := UntilMoment(name, period, now.Add(after)); after <= 0 || after > period || next != period {
			t.Fatalf("the moments come after %s and %s", after, next)
		}
		perSecond[after/time.Second]++
	}
	if busiest := slices.Max(perSecond[:]); busiest > 2*objects/30 {
		t.Errorf("%d come in one second", busiest)
	}
}
