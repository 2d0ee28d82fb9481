package landscape

import (
	"context"
	"errors"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
)

var checksOn = v1alpha1.PolicySpec{Preflight: v1alpha1.Preflight{Enabled: true}}

// checker reports what it is given, or has inherited.
type checker struct{ results []preflight.Result }

func (c *checker) Inherit(spec *releasesv1alpha1.SeedReportSpec) {
	if spec.Preflight != nil {
		c.results = spec.Preflight.Shoots
	}
}

func (c *checker) Report(period time.Duration, _ time.Time) *releasesv1alpha1.PreflightReport {
	return preflight.NewReport(c.results, period)
}

func (w *world) withChecker(shoots ...string) *checker {
	c := &checker{}
	for _, shoot := range shoots {
		c.results = append(c.results, preflight.Result{Shoot: shoot})
	}
	w.seed.Exchange.(*seed).preflight = c
	return c
}

// expectResults takes -1 for a report that has no part for them.
func (w *world) expectResults(want int) {
	w.Helper()
	got := -1
	if results := w.report("seed-one").Spec.Preflight; results != nil {
		got = len(results.Shoots)
	}
	if got != want {
		w.Fatalf("want %d results, got %d", want, got)
	}
}

func TestEitherPolicySwitchesTheChecksOn(t *testing.T) {
	for name, whose := range map[string]func(*world) *leader{
		"the seed's": func(w *world) *leader { return w.seed }, "the garden's": func(w *world) *leader { return w.garden },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				c := w.withChecker("a")
				w.run(20 * time.Second)
				w.expectResults(-1)
				whose(w).SetPolicy(checksOn)
				w.run(20 * time.Second)
				w.expectResults(1)

				w.writes.Store(0)
				if w.run(16 * time.Minute); w.writes.Load() != 3 {
					t.Errorf("at rest the report was written %d times", w.writes.Load())
				}
				c.results = nil
				w.run(20 * time.Second)
				w.expectResults(0)
				whose(w).SetPolicy(v1alpha1.PolicySpec{})
				w.run(20 * time.Second)
				w.expectResults(-1)
			})
		})
	}
}

func TestAReportWithAShortPeriodNeverGoesStale(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withChecker()
		spec := *checksOn.DeepCopy()
		spec.Default()
		spec.Preflight.Period.Duration = 5 * time.Second
		w.seed.SetPolicy(spec)
		w.run(5 * time.Second)
		for range 60 {
			w.run(time.Second)
			if got, _ := preflight.ResultsIn(&w.report("seed-one").Spec).Of(client.ObjectKey{}, time.Now()); got.Unknown != "its seed has not checked it yet" {
				t.Fatal(got.Unknown)
			}
		}
	})
}

func TestANewLeaderReportsNothingUntilItHasTheLastResults(t *testing.T) {
	inWorld(t, func(w *world) {
		w.seed.SetPolicy(checksOn)
		w.outage.Store(new(errors.New("connection refused")))
		w.reportBroken("seed-one", func(spec *releasesv1alpha1.SeedReportSpec) {
			spec.Preflight = preflight.NewReport([]preflight.Result{{Shoot: "a"}, {Shoot: "b"}}, time.Hour)
		})
		link := newLink("one", w.dial)
		w.seed.Exchange = &seed{Server: w.seed.Server, name: "one", link: link, preflight: &checker{}}
		go func() { _ = link.Start(w.Context()) }() // It returns no error.
		w.run(time.Minute)
		w.outage.Store(nil)
		for range 20 {
			w.run(time.Second)
			w.expectResults(2)
		}
		if w.writes.Load() != 1 {
			t.Errorf("the report was written %d times", w.writes.Load())
		}
	})
}

func TestAnOlderCRDOfReportsShowsAndCausesNoLoop(t *testing.T) {
	inWorld(t, func(w *world) {
		w.seed.SetPolicy(checksOn)
		w.withChecker("a")
		w.pruning.Store(true)
		w.run(16 * time.Minute)
		w.expectSeed("", reasonConnected, "drops the pre-flight results")
		if w.writes.Load() != 3 {
			t.Errorf("the report was written %d times", w.writes.Load())
		}
	})
}

func TestAnOlderCRDOfThePolicyShowsAndCausesNoLoop(t *testing.T) {
	inWorld(t, func(w *world) {
		prunes := true
		w.seed.Client = interceptor.NewClient(w.seed.Client.(client.WithWatch), interceptor.Funcs{
			SubResourcePatch: func(ctx context.Context, c client.Client, _ string, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
				if prunes {
					obj.(*v1alpha1.HealthGatePolicy).Status.Garden.Preflight = nil
				}
				return c.Status().Patch(ctx, obj, patch)
			},
		})
		w.withChecker("a")
		w.run(10 * time.Second)
		w.seed.ExpectWrites("for the condition", 1)
		w.garden.SetPolicy(checksOn)
		w.run(4 * time.Minute)
		w.seed.ExpectWrites("for one try, and the condition", 2)
		w.expectSeed("", reasonConnected, "cannot switch on the pre-flight checks")

		prunes = false
		w.run(2 * time.Minute)
		w.expectResults(1)
		w.seed.ExpectWrites("for the next try, and the condition", 2)
	})
}
