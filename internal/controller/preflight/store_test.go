package preflight

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/preflight"
)

const period = 10 * time.Minute

var (
	one       = subject{namespace: "shoot--demo--a", hash: "a", generation: 1}
	blocked   = preflight.Risk{Rule: v1alpha1.RuleDrainBlocked, Message: "blocked"}
	unchecked = preflight.Risk{Rule: v1alpha1.RuleDrainBlocked, Message: "unchecked", Unproven: true, Unchecked: true}
)

func found(whole bool, risks ...preflight.Risk) outcome {
	return outcome{found: &preflight.Result{To: 35, Risks: risks}, whole: whole}
}

// successor returns the store of a leader that has read the report of the last.
func successor(t *testing.T, last, next *Store) *Store {
	var spec releasesv1alpha1.SeedReportSpec
	encoded, err := json.Marshal(releasesv1alpha1.SeedReportSpec{RenewTime: metav1.Now(), Preflight: last.Report(period, time.Now())})
	if err != nil || json.Unmarshal(encoded, &spec) != nil {
		t.Fatalf("the report does not survive JSON: %v", err)
	}
	next.Inherit(&spec)
	return next
}

// play runs steps and waits, and describes the result that the report then has. A date is given as the time since the start.
func play(t *testing.T, steps string) string {
	start, s := time.Now(), NewStore()
	checks := map[string]outcome{
		"blocked": found(true, blocked), "clear": found(true), "forbidden": found(true, unchecked), "down": {},
		"partly-blocked": found(false, blocked), "partly-clear": found(false), "partly-unchecked": found(false, unchecked),
		"deprecated": found(true, preflight.Risk{Rule: v1alpha1.RuleAPIRemoved, Message: "deprecated", Minor: 36}),
	}
	for step := range strings.FieldsSeq(steps) {
		first, isEarly := strings.CutPrefix(step, "early-leader:")
		wait, err := time.ParseDuration(step)
		switch o, isCheck := checks[first]; {
		case isEarly:
			next := NewStore()
			next.put(one, o, period, time.Now())
			s = successor(t, s, next)
		case isCheck:
			s.put(one, o, period, time.Now())
		case step == "leader":
			s = successor(t, s, NewStore())
		case step == "hibernate":
			s.skip(one)
		case step == "delete":
			s.forget(one.namespace)
		case err == nil:
			time.Sleep(wait)
		default:
			t.Fatalf("unknown step %q", step)
		}
		s.Report(period, time.Now()) // A report that has been built must not outlast a change.
	}
	var said []string
	for _, result := range s.Report(period, time.Now()).Shoots {
		if len(result.Risks) == 0 {
			said = append(said, map[bool]string{true: "clear", false: result.Unknown}[result.Unknown == ""])
		}
		for _, risk := range result.Risks {
			if said = append(said, risk.Message); !risk.Since.IsZero() {
				said = append(said, fmt.Sprint("since ", risk.Since.Sub(start)))
			}
		}
	}
	return strings.Join(said, " ")
}

func TestWhatTheStoreReports(t *testing.T) {
	const first, unreadable = "blocked since 0s", "its seed cannot read it"
	for steps, want := range map[string]string{
		"blocked 1h blocked":   first,
		"blocked 2m clear":     "clear",
		"deprecated":           "deprecated",
		"blocked delete":       "",
		"blocked 30m":          "its last result is stale, and its seed is behind with the checks",
		"blocked 1h hibernate": hibernated,

		// A failure leaves the last result for three periods.
		"down":                             unreadable,
		"blocked 29m down":                 first,
		"blocked 29m down 1m":              unreadable,
		"blocked 2m partly-unchecked":      first,
		"blocked 30m partly-unchecked":     "unchecked",
		"partly-blocked 2m partly-clear":   "clear",
		"blocked leader partly-unchecked":  first,
		"forbidden leader partly-clear":    "clear",
		"blocked leader down 20m":          unreadable,
		"blocked 1m leader 19m":            first,
		"hibernate leader":                 hibernated,
		"hibernate leader 30m":             "",
		"hibernate leader hibernate 1h":    hibernated,
		"blocked 1h hibernate leader down": unreadable,

		// Nothing but a day without the risk starts a hold anew.
		"blocked 1h clear 23h blocked":                   first,
		"blocked 1h clear 25h blocked":                   "blocked since 26h0m0s",
		"blocked 1h clear 20h clear 5h blocked":          "blocked since 26h0m0s",
		"blocked 1h delete blocked":                      "blocked since 1h0m0s",
		"blocked 1h forbidden 48h blocked":               first,
		"blocked 1h hibernate 48h clear 2m blocked":      first,
		"blocked 1m leader blocked":                      first,
		"blocked 1h hibernate leader 1m blocked":         first,
		"blocked 1h down leader 1m leader 1m blocked":    first,
		"blocked 1h clear leader 1m blocked":             first,
		"blocked 1m early-leader:blocked":                first,
		"blocked 1m early-leader:clear":                  "clear",
		"blocked 1m early-leader:clear 1h blocked":       first,
		"blocked 1h clear 25h early-leader:blocked":      "blocked since 26h0m0s",
		"blocked 1h hibernate 9h early-leader:blocked 0": first,
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := play(t, steps); got != want {
				t.Errorf("%s: want %q, got %q", steps, want, got)
			}
		})
	}
}

func TestTheSameFindingsLeaveTheReportAsItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Millisecond) // A report has whole seconds.
		s := NewStore()
		s.put(one, found(true, blocked), period, time.Now())
		want := s.Report(period, time.Now())
		for range 3 {
			time.Sleep(period)
			s.put(one, found(true, blocked), period, time.Now())
			if s = successor(t, s, NewStore()); !cmp.Equal(want, s.Report(period, time.Now())) {
				t.Fatal(cmp.Diff(want, s.Report(period, time.Now())))
			}
		}
	})
}

func TestWhenAShootIsDue(t *testing.T) {
	taking := func(took time.Duration) outcome {
		o := found(true, blocked)
		o.took = took
		return o
	}
	now := time.Now()
	itsMoment := controller.UntilMoment(one.hash, period, now)
	for name, c := range map[string]struct {
		outcome    outcome
		generation int64
		want       time.Duration
	}{
		"a sound one":          {found(true), 1, itsMoment},
		"a finding":            {found(true, blocked), 1, 2 * time.Minute},
		"a later removal":      {found(true, preflight.Risk{Minor: 36}), 1, itsMoment},
		"a missing right":      {found(true, unchecked), 1, itsMoment},
		"a failure":            {outcome{}, 1, 2 * time.Minute},
		"a new spec":           {found(true), 2, 2 * time.Minute},
		"a slow one":           {taking(30 * time.Second), 1, 5 * time.Minute},
		"one that takes hours": {taking(time.Hour), 1, period},
	} {
		s, next := NewStore(), one
		s.put(one, c.outcome, period, now)
		next.generation = c.generation
		if got, _ := s.untilDue(next, period, now); got != c.want {
			t.Errorf("%s: want %s, got %s", name, c.want, got)
		}
	}
}
