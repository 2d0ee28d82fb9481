package landscape

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	releasescontroller "github.com/healthgate/healthgate/internal/controller/releases"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

var image = v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/dns", Image: "dns:2"}

// leader has rounds without clusters to look at.
type leader struct {
	*controllertest.Fixture
	releasescontroller.Exchange
	ledger *releases.Ledger
	dead   bool
}

func (*leader) Knows(v1alpha1.ReleaseID) bool { return true }

func (*leader) Observe(context.Context, []releases.Question) []releases.Observation { return nil }

func (l *leader) round(ctx context.Context) []releases.Change {
	current, err := l.Policies.Current(ctx)
	if l.Must(err); l.dead || current.Mode == v1alpha1.ModeOff {
		return nil
	}
	l.Must(l.Receive(ctx, l.ledger, current, false))
	changes := l.ledger.Round(ctx, l, &current.PolicySpec, time.Now())
	l.Must(l.Send(ctx, l.ledger, current, changes))
	return changes
}

func (l *leader) verdict() v1alpha1.ReleaseVerdict {
	if record, found := l.ledger.Record(image); found {
		return releases.Judged(record, v1alpha1.Releases{MinBroken: 3}).Verdict
	}
	return ""
}

// world is a garden and the seed "one", on synctest's clock. Another seed's report is written by hand.
type world struct {
	*testing.T
	garden, seed *leader
	api          client.Client
	changes      atomic.Int64
	// outage is what every request of the seed gets, refusal what its writes get, and writes counts those.
	outage, refusal atomic.Pointer[error]
	writes          atomic.Int32
	// pruning has the garden drop the pre-flight results from an update, as an older CRD does.
	pruning atomic.Bool
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		newLeader := func() *leader {
			return &leader{Fixture: controllertest.New(t), ledger: releases.NewLedger(func(releases.Bound) {})}
		}
		w := &world{T: t, garden: newLeader(), seed: newLeader(), api: gardenAPI(t)}
		g := &garden{Server: w.garden.Server}
		g.Client, g.Cache, g.Direct = w.api, w.api, w.api
		w.garden.API, w.garden.Exchange, g.Policies = w.api, g, &policy.Source{Reader: w.api}
		g.synced.Store(new(func() bool { return true }))

		link := newLink("one", w.dial)
		w.seed.Exchange = &seed{Server: w.seed.Server, name: "one", link: link}
		go func() { _ = link.Start(t.Context()) }() // It returns no error.
		test(w)
	})
}

// gardenAPI gives out UIDs and counts generations, which the fake client does not.
func gardenAPI(t *testing.T) client.Client {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), releasesv1alpha1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	stored := &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(stored).WithStatusSubresource(stored, &releasesv1alpha1.SeedReport{}).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			obj.SetUID(uuid.NewUUID())
			obj.SetGeneration(1)
			return c.Create(ctx, obj, opts...)
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			obj.SetGeneration(obj.GetGeneration() + 1)
			return c.Update(ctx, obj, opts...)
		},
	}).Build()
}

func (w *world) dial(context.Context, context.CancelCauseFunc) (*connection, error) {
	unless := func(failure *atomic.Pointer[error], request func() error) error {
		if err := failure.Load(); err != nil {
			return *err
		}
		return request()
	}
	direct := interceptor.NewClient(w.api.(client.WithWatch), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
			return unless(&w.outage, func() error { return c.Get(ctx, key, obj) })
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.UpdateOption) error {
			if w.writes.Add(1); w.pruning.Load() {
				obj.(*releasesv1alpha1.SeedReport).Spec.Preflight = nil
			}
			return unless(&w.refusal, func() error { return c.Update(ctx, obj) })
		},
	})
	return &connection{direct: direct, watched: w.api, changes: &w.changes}, unless(&w.outage, func() error { return nil })
}

func (w *world) run(duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(releases.RoundEvery) {
		for _, change := range w.garden.round(w.Context()) {
			obj := &releasesv1alpha1.Release{ObjectMeta: metav1.ObjectMeta{Name: releases.Name(change.ID)}}
			w.garden.Must(client.IgnoreNotFound(w.api.Delete(w.Context(), obj)))
			if record, exists := w.garden.ledger.Record(change.ID); exists {
				releases.Store(record, obj, time.Now())
				w.garden.Must(w.api.Create(w.Context(), obj))
			}
		}
		w.changes.Add(1)
		w.seed.round(w.Context())
		synctest.Wait()
	}
}

// reportBroken writes the report of a seed on which the image has broken three projects.
func (w *world) reportBroken(namespace string, edit func(*releasesv1alpha1.SeedReportSpec)) {
	ledger, spec := releases.NewLedger(nil), &v1alpha1.PolicySpec{}
	spec.Default()
	record := guardtest.BadRelease(image)[0]
	record.LastRollout = metav1.Now()
	for i := range record.Rollouts {
		record.Rollouts[i].Project, record.Rollouts[i].At, record.Rollouts[i].BrokenAt = strings.Repeat("abc"[i:i+1], 10), record.LastRollout, record.LastRollout
	}
	ledger.Restore(record)
	ledger.Round(w.Context(), w.seed, spec, time.Now())
	report := &releasesv1alpha1.SeedReport{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: releasesv1alpha1.SeedReportName}, Spec: *ledger.Report("two", spec, time.Now())}
	report.Spec.RenewTime, report.Spec.Releases[0].Trying = metav1.Now(), &v1alpha1.Trying{Clusters: 1, Projects: []string{record.Rollouts[0].Project}}
	edit(&report.Spec)
	w.garden.Must(w.api.Create(w.Context(), report))
}

func asItIs(*releasesv1alpha1.SeedReportSpec) {}

func (w *world) expectCondition(conditions []metav1.Condition, typ, reason, message string) {
	w.Helper()
	if c := meta.FindStatusCondition(conditions, typ); c == nil || c.Reason != reason || !strings.Contains(c.Message, message) {
		w.Fatalf("want %s with the reason %s and %q, got %+v", typ, reason, message, c)
	}
}

func (w *world) expectSeed(verdict v1alpha1.ReleaseVerdict, reason, message string) {
	w.Helper()
	if w.expectCondition(w.seed.Policy().Status.Conditions, v1alpha1.ConditionGardenConnected, reason, message); w.seed.verdict() != verdict {
		w.Fatalf("want the verdict %q on the seed, got %q", verdict, w.seed.verdict())
	}
}

func (w *world) report(namespace string) *releasesv1alpha1.SeedReport {
	report := &releasesv1alpha1.SeedReport{}
	w.garden.Must(w.api.Get(w.Context(), client.ObjectKey{Namespace: namespace, Name: releasesv1alpha1.SeedReportName}, report))
	return report
}

func TestAReportThatIsSetAsideCountsForNothingAndShows(t *testing.T) {
	type spec = releasesv1alpha1.SeedReportSpec
	for name, c := range map[string]struct {
		namespace, reason, message string
		edit                       func(*spec)
	}{
		"garbled":           {"seed-two", reasonGarbled, "releases[0] has an unknown verdict", func(s *spec) { s.Releases[0].Verdict = "Awful" }},
		"oversized":         {"seed-two", reasonOversized, "it has 201 releases", func(s *spec) { s.Releases = slices.Repeat(s.Releases, 201) }},
		"stale":             {"seed-two", reasonStale, "not been renewed", func(s *spec) { s.RenewTime.Time = s.RenewTime.Add(-16 * time.Minute) }},
		"never to go stale": {"seed-two", reasonGarbled, "Check the clocks", func(s *spec) { s.RenewTime.Time = s.RenewTime.Add(time.Hour) }},
		"a tenant's":        {"garden-two", reasonGarbled, "not in the namespace of a seed", asItIs},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.reportBroken(c.namespace, c.edit)
				w.run(10 * time.Second)
				w.expectSeed("", reasonConnected, "")
				w.expectCondition(w.report(c.namespace).Status.Conditions, releasesv1alpha1.ConditionAccepted, c.reason, c.message)
				w.expectCondition(w.garden.Policy().Status.Conditions, v1alpha1.ConditionSeedReportsAccepted, "SetAside", c.namespace+" ("+c.reason+")")
				w.garden.ExpectEvents("ReportSetAside", 1)

				w.garden.Must(w.api.Delete(w.Context(), w.report(c.namespace)))
				w.reportBroken("seed-three", asItIs)
				w.run(2 * time.Second)
				w.expectSeed(v1alpha1.ReleaseBad, reasonConnected, "")
				w.expectCondition(w.garden.Policy().Status.Conditions, v1alpha1.ConditionSeedReportsAccepted, "AllMerged", "")
			})
		})
	}
}

func TestASeedAtRestOnlyRenewsItsReportAndAnotherGoesStale(t *testing.T) {
	inWorld(t, func(w *world) {
		w.reportBroken("seed-two", asItIs)
		w.run(4 * time.Minute)
		w.seed.ExpectWrites("for the condition", 1)
		if w.writes.Load() != 0 {
			t.Errorf("the report was rewritten %d times", w.writes.Load())
		}
		w.run(13 * time.Minute)
		if w.seed.ExpectWrites("at rest", 0); w.writes.Load() != 3 {
			t.Errorf("the report was renewed %d times", w.writes.Load())
		}
		w.expectCondition(w.garden.Policy().Status.Conditions, v1alpha1.ConditionSeedReportsAccepted, "SetAside", "count in seed-two (Stale).")
		w.expectSeed(v1alpha1.ReleaseBad, reasonConnected, "")
	})
}

func TestASeedMendsItsReport(t *testing.T) {
	inWorld(t, func(w *world) {
		w.run(10 * time.Second)
		report := w.report("seed-one")
		report.Spec.Releases = []releasesv1alpha1.ReportedRelease{{Verdict: "Awful"}}
		w.garden.Must(w.api.Update(w.Context(), report))
		if w.run(2 * probeEvery); len(w.report("seed-one").Spec.Releases) > 0 {
			t.Error("the report is still garbled")
		}
		// The report is back before the garden's next round, so only its UID shows that it is another.
		w.garden.Must(w.api.Delete(w.Context(), report))
		time.Sleep(2 * probeEvery)
		w.run(releases.RoundEvery)
		w.expectCondition(w.report("seed-one").Status.Conditions, releasesv1alpha1.ConditionAccepted, reasonMerged, "")
	})
}

// withVerdictAndSettings has the seed follow a Bad verdict, a block and a cap.
func (w *world) withVerdictAndSettings() {
	w.garden.SetPolicy(v1alpha1.PolicySpec{Releases: v1alpha1.Releases{MaxUnproven: 4, Blocked: &v1alpha1.Blocks{{Image: "dns:3", Reason: "it is slow"}}}})
	w.reportBroken("seed-two", asItIs)
	w.run(10 * time.Second)
	w.expectSeed(v1alpha1.ReleaseBad, reasonConnected, "")
	w.seed.ExpectEvents("GardenConnected", 1)
	w.expectSettings(true)
	w.expectOthersToCount(true)
}

func (w *world) expectSettings(want bool) {
	w.Helper()
	current, err := w.seed.Policies.Current(w.Context())
	if w.seed.Must(err); (current.Garden.MaxUnproven == 4) != want || (current.Garden.Blocked != nil) != want {
		w.Fatalf("the seed has the garden's settings %+v", current.Garden)
	}
}

func (w *world) expectOthersToCount(want bool) {
	w.Helper()
	if record, _ := w.seed.ledger.Record(image); (record.Shared.Elsewhere != nil) != want {
		w.Fatalf("the cap counts %+v on other seeds", record.Shared.Elsewhere)
	}
}

func TestASeedGoesOnAloneAndSaysWhy(t *testing.T) {
	forbidden := error(apierrors.NewForbidden(schema.GroupResource{Resource: "seedreports"}, "healthgate", errors.New("no role")))
	for name, c := range map[string]struct {
		begin           func(*world)
		lasts           time.Duration
		reason, message string
	}{
		"the garden is down":     {func(w *world) { w.outage.Store(new(errors.New("connection refused"))) }, probeEvery + awayAfter + time.Second, reasonUnreachable, "connection refused"},
		"its healthgate is dead": {func(w *world) { w.garden.dead = true }, renewEvery + silentAfter, reasonSilent, "does not answer"},
		"writing is forbidden":   {func(w *world) { w.refusal.Store(&forbidden) }, renewEvery + awayAfter, reasonCannotWrite, "no role"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.withVerdictAndSettings()
				c.begin(w)
				w.run(c.lasts)
				w.expectSeed(v1alpha1.ReleaseBad, c.reason, c.message)
				w.seed.ExpectEvents("GardenAway", 1)
				w.expectSettings(true)
				w.expectOthersToCount(false)

				w.outage.Store(nil)
				w.refusal.Store(nil)
				w.garden.dead = false
				w.run(2 * probeEvery)
				w.expectSeed(v1alpha1.ReleaseBad, reasonConnected, "")
				w.expectOthersToCount(true)
			})
		})
	}
}

func TestABriefOutageIsNoNews(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withVerdictAndSettings()
		w.outage.Store(new(errors.New("connection refused")))
		w.run(probeEvery + time.Second)
		w.outage.Store(nil)
		w.run(time.Minute)
		w.seed.ExpectEvents("GardenAway", 0)
	})
}

func TestALongOutageRewritesTheConditionOnlyEveryMinute(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withVerdictAndSettings()
		w.seed.ExpectWrites("for the settings and the condition", 2)
		for port := range 100 {
			w.outage.Store(new(fmt.Errorf("connection from port %d reset", port)))
			w.run(time.Second)
		}
		w.seed.ExpectWrites("in 100 seconds", 2)
	})
}

func TestWhatTheGardenHasSaidEnds(t *testing.T) {
	t.Run("with its kill switch", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.withVerdictAndSettings()
			spec := w.garden.Policy().Spec
			spec.Mode = v1alpha1.ModeOff
			w.garden.SetPolicy(spec)
			w.run(2 * time.Second)
			w.expectSeed("", reasonOff, "withdraws")
			w.expectSettings(false)
		})
	})
	t.Run("when the seed is started without it", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.withVerdictAndSettings()
			// A policy without any status would be taken for a new one, and inherit the last.
			stored := w.seed.Policy()
			stored.Status.LastValid = &stored.Spec
			w.seed.Must(w.seed.API.Status().Update(w.Context(), stored))
			w.seed.Exchange = &garden{Server: w.seed.Server}
			w.run(2 * time.Second)
			if w.expectSettings(false); w.seed.verdict() != "" || len(w.seed.Policy().Status.Conditions) > 0 {
				t.Errorf("there is still the verdict %q, and %v", w.seed.verdict(), w.seed.Policy().Status.Conditions)
			}
		})
	})
}

func TestAMissingKubeconfigIsNamed(t *testing.T) {
	if _, err := dialer(t.TempDir()+"/kubeconfig")(t.Context(), nil); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "the garden's kubeconfig") {
		t.Errorf("got %v", err)
	}
}
