package cached

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
)

var reportedShoot = types.NamespacedName{Namespace: "garden-demo", Name: "a"}

// oneReport is both the cache and the API server of a garden with the seed "one".
type oneReport struct {
	client.Reader
	*Preflights
	t *testing.T

	report  atomic.Pointer[releasesv1alpha1.SeedReport]
	takes   atomic.Int64
	fails   atomic.Bool
	fetches atomic.Int32
}

func withOneReport(t *testing.T, test func(*oneReport)) {
	synctest.Test(t, func(t *testing.T) {
		g := &oneReport{t: t}
		g.Preflights = NewPreflights(g, g)
		g.Watching(func() bool { return true })
		g.takes.Store(int64(time.Second))
		g.write("first", 1, "a")
		test(g)
	})
}

func (g *oneReport) Get(ctx context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	report := g.report.Load()
	if report == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, "")
	}
	if listed, isCache := into.(*metav1.PartialObjectMetadata); isCache {
		listed.ObjectMeta = report.ObjectMeta
		return nil
	}
	g.fetches.Add(1)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Duration(g.takes.Load())):
	}
	if g.fails.Load() {
		return errors.New("connection from port 4711 reset")
	}
	report.DeepCopyInto(into.(*releasesv1alpha1.SeedReport))
	return nil
}

// write stores a report in which the Shoot's result has that text.
func (g *oneReport) write(uid types.UID, generation int64, text string) *releasesv1alpha1.SeedReport {
	report := &releasesv1alpha1.SeedReport{ObjectMeta: metav1.ObjectMeta{UID: uid, Generation: generation}}
	report.Spec.RenewTime = metav1.Now()
	report.Spec.Preflight = preflight.NewReport([]preflight.Result{{Shoot: preflight.HashOf(reportedShoot), Unknown: text}}, time.Hour)
	g.report.Store(report)
	return report
}

func (g *oneReport) ask(patience time.Duration) string {
	ctx, cancel := context.WithTimeout(g.t.Context(), patience)
	defer cancel()
	switch results, err := g.Of(ctx, "one"); {
	case err != nil:
		return err.Error()
	case results == nil:
		return "none"
	default:
		result, _ := results.Of(reportedShoot, time.Now())
		return result.Unknown
	}
}

// expect has many callers ask at once, and counts the fetches and announcements since the last call.
func (g *oneReport) expect(want string, fetches int32, announcements int) {
	g.t.Helper()
	var callers sync.WaitGroup
	answers := make([]string, 20)
	for i := range answers {
		callers.Go(func() { answers[i] = g.ask(time.Minute) })
	}
	callers.Wait()
	for _, got := range answers {
		if got != want {
			g.t.Fatalf("want %q, got %q", want, got)
		}
	}
	if got := g.fetches.Swap(0); got != fetches || len(g.Changed) != announcements {
		g.t.Errorf("for %q there were %d fetches and %d announcements", want, got, len(g.Changed))
	}
	for len(g.Changed) > 0 {
		<-g.Changed
	}
}

func TestEachVersionOfAReportIsFetchedOnce(t *testing.T) {
	withOneReport(t, func(g *oneReport) {
		g.expect("a", 1, 1)
		g.expect("a", 0, 0)
		g.write("first", 2, "a")
		g.expect("a", 1, 0)
		g.Put("one", g.write("first", 3, "b"))
		g.expect("b", 0, 1)
		g.write("second", 1, "c")
		g.expect("c", 1, 1)
		g.report.Store(nil)
		g.expect("none", 0, 1)
	})
}

func TestAFailedFetchIsTriedAgainSoonAndLeavesTheLastResults(t *testing.T) {
	withOneReport(t, func(g *oneReport) {
		g.fails.Store(true)
		g.expect(errUnreadable.Error(), 1, 0)
		g.fails.Store(false)
		g.expect(errUnreadable.Error(), 0, 0)
		time.Sleep(5 * time.Second)
		g.expect("a", 1, 1)

		g.fails.Store(true)
		g.write("first", 2, "b")
		g.expect("a", 1, 0)
		time.Sleep(15 * time.Minute)
		g.expect("its seed's report is stale, and dated 2000-01-01T00:00:00Z", 1, 0)
	})
}

func TestFetchesDoNotPileUpBehindASlowOne(t *testing.T) {
	withOneReport(t, func(g *oneReport) {
		if got := g.ask(time.Millisecond); got != context.DeadlineExceeded.Error() {
			g.t.Errorf("a caller without patience got %q", got)
		}
		g.expect("a", 1, 1)

		g.takes.Store(int64(9 * time.Second))
		for generation := range int64(50) {
			if g.write("first", generation+2, "b"); g.ask(time.Millisecond) != "a" {
				g.t.Fatal("a caller without patience has lost the last results")
			}
		}
		g.Put("one", g.write("first", 99, "c"))
		time.Sleep(time.Minute)
		g.expect("c", 1, 1)
	})
}

func TestAWatchThatDoesNotStartIsNoLongerExcusedAfterAMinute(t *testing.T) {
	withOneReport(t, func(g *oneReport) {
		g.Watching(func() bool { return false })
		g.expect(preflight.ErrNotYetRead.Error(), 0, 0)
		time.Sleep(time.Minute)
		g.expect("the SeedReports cannot be watched", 0, 0)
	})
}
