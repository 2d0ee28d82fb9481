package conditions

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/healthgate/healthgate/internal/acceptance"
)

func TestResyncsAreSpreadEvenlyOverThePeriod(t *testing.T) {
	const period, objects = 30 * time.Second, 6000
	var perSecond [31]int
	for i := range objects {
		name := fmt.Sprint("shoot--a--", i, "/addon")
		after := untilResync(name, period, acceptance.Now)
		if next := untilResync(name, period, acceptance.Now.Add(after)); after <= 0 || after > period || next != period {
			t.Fatalf("the resyncs come after %s and %s", after, next)
		}
		perSecond[after/time.Second]++
	}
	if busiest := slices.Max(perSecond[:]); busiest > 2*objects/30 {
		t.Errorf("%d come in one second", busiest)
	}
}
