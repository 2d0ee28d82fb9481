package gate

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
)

func TestOnlyConcurrentNeighboursRunSideBySide(t *testing.T) {
	// Time is virtual here, so a rule's start says exactly what it has waited for.
	synctest.Test(t, func(t *testing.T) {
		start, calls := time.Now(), atomic.Int32{}
		rule := func(id v1alpha1.RuleID, concurrent bool, takes time.Duration) Rule[struct{}] {
			return Rule[struct{}]{ID: id, Concurrent: concurrent, Check: func(context.Context, struct{}) []Finding {
				calls.Add(1)
				began := time.Since(start)
				time.Sleep(takes)
				return []Finding{{Message: began.String()}}
			}}
		}
		rules := []Rule[struct{}]{
			rule("first", false, time.Second), rule("slow", true, 2*time.Second), rule("off", false, time.Hour),
			rule("quick", true, time.Second), rule("last", false, time.Second),
		}
		g := Gate{Policy: &policy.Policy{}}
		g.Policy.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{"off": v1alpha1.ModeOff}

		var got []string
		for r, found := range run(t.Context(), g, rules, struct{}{}) {
			got = append(got, string(r.ID)+" at "+found[0].Message)
		}
		if want := []string{"first at 0s", "slow at 1s", "quick at 1s", "last at 3s"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}

		calls.Store(0)
		if !HasFinding(t.Context(), g, rules, struct{}{}) || calls.Load() != 1 {
			t.Errorf("HasFinding has run %d rules, although the first has a finding", calls.Load())
		}
	})
}
