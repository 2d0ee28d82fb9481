package releases

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

const bug = "a bug"

// buggyCache panics on a list, or else on a read of an object in the namespace.
type buggyCache struct {
	client.Reader
	namespace string
}

func (c buggyCache) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	if key.Namespace == c.namespace {
		panic(bug)
	}
	return c.Reader.Get(ctx, key, into, opts...)
}

func (c buggyCache) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if c.namespace == "" {
		panic(bug)
	}
	return c.Reader.List(ctx, into, opts...)
}

type buggyExchange struct{}

func (buggyExchange) Receive(context.Context, *releases.Ledger, *policy.Policy, bool) error {
	panic(bug)
}

func (buggyExchange) Send(context.Context, *releases.Ledger, *policy.Policy, []releases.Change) error {
	panic(bug)
}

func TestAPanicIsAnErrorAndItsWorkIsTriedAgain(t *testing.T) {
	// Each puts a bug in, and returns its cure. Meanwhile, of four Shoots, that many must be found broken.
	for name, c := range map[string]struct {
		plant  func(*garden) (cure func())
		broken int32
	}{
		"in the round itself": {broken: 0, plant: func(g *garden) func() {
			sound := g.Cache
			g.Cache = buggyCache{Reader: sound}
			return func() { g.Cache = sound }
		}},
		"in the goroutine that observes one object": {broken: 3, plant: func(g *garden) func() {
			sound := g.Cache
			g.Cache = buggyCache{sound, g.shoots[0].Namespace}
			return func() { g.Cache = sound }
		}},
		"on the event of one object": {broken: 3, plant: func(g *garden) func() {
			kind := *shoot.Kind
			kind.Member = func(context.Context, *guard.Env, client.Object) releases.Member { panic(bug) }
			g.leader.inbox.events[0].kind = &kind
			return func() { kind.Member = shoot.Kind.Member }
		}},
		"in the exchange": {broken: 4, plant: func(g *garden) func() {
			g.leader.exchange = buggyExchange{}
			return func() { g.leader.exchange = alone{} }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inGarden(t, func(g *garden) {
				g.run(time.Second)
				g.breakShoots(4)
				cure, before := c.plant(g), testutil.ToFloat64(metrics.ReleasePanics)
				for range 2 {
					if err := fmt.Sprint(g.leader.reconcile(g.Context())); !strings.Contains(err, "panic: "+bug) || !strings.Contains(err, "panics_test.go") {
						g.Fatalf("want the panic with its stack, got %s", err)
					}
					time.Sleep(6 * time.Minute)
				}
				if counted := testutil.ToFloat64(metrics.ReleasePanics) - before; counted < 2 {
					g.Errorf("%g are counted", counted)
				}
				var broken int32
				for _, obj := range g.objects() {
					broken += obj.Status.Counts.Broken
				}
				if broken != c.broken {
					g.Errorf("meanwhile %d are broken, not %d", broken, c.broken)
				}

				cure()
				g.run(6 * time.Minute)
				g.expect(v1alpha1.ReleaseBad, 0, 4)
			})
		})
	}
}
