package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/metrics"
)

func decision(namespace, name string) Decision {
	return Decision{Finding: gate.Finding{Rule: "a", Action: gate.Deny, Message: strings.Repeat("m", 5000)}, Kind: "Shoot", Namespace: namespace, Name: name}
}

func TestRepeatsWaitAndNewsDoesNot(t *testing.T) {
	inbox := NewInbox()
	for range promptRepeats {
		if inbox.Add(decision("a", "a"), noon); !inbox.IsDue(noon) || len(inbox.Take()) != 1 || inbox.IsDue(noon) {
			t.Fatal("one of the first is not due at once, or stays due")
		}
	}
	inbox.Add(decision("a", "a"), noon)
	inbox.Add(decision("a", "a"), noon.Add(time.Minute))
	if inbox.IsDue(noon.Add(repeatsWait-time.Second)) || !inbox.IsDue(noon.Add(repeatsWait)) {
		t.Error("repeats do not wait for as long as they should")
	}
	if inbox.Add(decision("a", "b"), noon.Add(time.Minute)); !inbox.IsDue(noon.Add(time.Minute)) || total(inbox.Take()) != 3 {
		t.Error("news does not take the repeats along")
	}
	later := noon.Add(2 * repeatsWithin)
	if inbox.Add(decision("a", "a"), later); !inbox.IsDue(later) {
		t.Error("after a long pause it is still a repeat")
	}
}

func TestAnUpdateThatIsReviewedAgainCountsOnce(t *testing.T) {
	inbox, d, counted := NewInbox(), decision("a", "a"), 0
	for _, d.Update = range []string{"1", "1", "2", "2", "", ""} {
		inbox.Add(d, noon)
		counted += total(inbox.Take())
	}
	if counted != 4 {
		t.Errorf("got %d", counted)
	}
}

func TestTheInboxHasABoundThatOneTenantCannotUseUp(t *testing.T) {
	inbox, before := NewInbox(), testutil.ToFloat64(metrics.ReportUnnamed)
	for i := range 2 * mostWaiting {
		inbox.Add(decision("noisy", fmt.Sprint(i)), noon)
	}
	inbox.Add(decision("quiet", "a"), noon)
	for i := range 2 * mostWaiting {
		inbox.Add(decision(fmt.Sprint(i), "a"), noon)
	}
	got := inbox.Take()
	quiet := slices.IndexFunc(got, func(e Entry) bool { return e.Namespace == "quiet" })
	if len(got) != mostWaiting || total(got) != 4*mostWaiting+1 || quiet < 0 || len(got[quiet].Message) > longestMessage+len("...") {
		t.Errorf("%d entries count %d decisions, and the quiet tenant's is at %d", len(got), total(got), quiet)
	}
	if unnamed := int(testutil.ToFloat64(metrics.ReportUnnamed) - before); unnamed != total(got)-(len(got)-1) {
		t.Errorf("the metric has risen by %d", unnamed)
	}
}
