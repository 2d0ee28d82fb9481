package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/prometheus/client_golang/prometheus"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

// seed has one Cluster. Its shoot is empty, and a list of its budgets ends as onBudgets says.
type seed struct {
	*controllertest.Fixture
	*reconciler
	shoot     *gardencorev1beta1.Shoot
	onBudgets func() error
	opened    int
	closed    int
}

type emptyShoot struct {
	client.Reader
	seed *seed
}

func (e emptyShoot) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	if _, isBudgets := into.(*policyv1.PodDisruptionBudgetList); isBudgets && e.seed.onBudgets != nil {
		return e.seed.onBudgets()
	}
	return nil
}

func newSeed(t *testing.T) *seed {
	s := &seed{Fixture: controllertest.New(t), shoot: controllertest.Shoot("garden-demo", gardencorev1beta1.ConditionTrue)}
	s.SetPolicy(v1alpha1.PolicySpec{Preflight: v1alpha1.Preflight{Enabled: true}})
	s.reconciler = &reconciler{Server: s.Fixture.Server, store: NewStore(), limiter: s.Fixture.Load.NewLimiter()}
	s.open = func(context.Context, string) (inventory.Source, func(), error) {
		s.opened++
		return inventory.Source{Reader: emptyShoot{seed: s}}, func() { s.closed++ }, nil
	}
	return s
}

// awaitItsMoment makes the pause after a check a whole period.
func (s *seed) awaitItsMoment() {
	time.Sleep(controller.UntilMoment(preflight.HashOf(client.ObjectKeyFromObject(s.shoot)), period, time.Now()))
}

// run writes the Cluster, and reconciles it.
func (s *seed) run(ctx context.Context) reconcile.Result {
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: one.namespace}}
	s.Must(client.IgnoreNotFound(s.API.Delete(ctx, cluster)))
	encoded, err := json.Marshal(s.shoot)
	s.Must(err)
	cluster.Spec.Shoot.Raw = encoded
	s.Must(s.API.Create(ctx, cluster))
	result, err := s.reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(cluster)})
	s.Must(err)
	return result
}

// states returns those in which the metric counts a shoot.
func (s *seed) states() string {
	registry, counted := prometheus.NewPedanticRegistry(), map[string]bool{}
	registry.MustRegister(collector{s.store, s.Fixture.Policies})
	families, err := registry.Gather()
	s.Must(err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if metric.GetGauge().GetValue() > 0 {
				counted[metric.GetLabel()[0].GetValue()] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(counted)), " ")
}

func TestWhatACheckBrings(t *testing.T) {
	failing := func(err error) func(*seed) { return func(s *seed) { s.onBudgets = func() error { return err } } }
	for name, c := range map[string]struct {
		edit        func(*seed)
		state, text string
		opened      int
		next        time.Duration
	}{
		"a sound shoot":    {func(*seed) {}, "checked", `"to":35`, 1, period},
		"a missing right":  {failing(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))), "unknown", "403 Forbidden", 1, period},
		"a failed request": {failing(errors.New("dial 10.0.0.1")), "unknown", "budgets: the request has failed", 1, 2 * time.Minute},
		"a panic":          {func(s *seed) { s.onBudgets = func() error { panic("10.0.0.1") } }, "unknown", "cannot read it", 1, 2 * time.Minute},
		"no way in": {func(s *seed) {
			s.open = func(context.Context, string) (inventory.Source, func(), error) {
				return inventory.Source{}, nil, errors.New("dial 10.0.0.1")
			}
		}, "unknown", "cannot read it", 0, 2 * time.Minute},
		"hibernation": {func(s *seed) { s.shoot.Spec.Hibernation = &gardencorev1beta1.Hibernation{Enabled: new(true)} }, "hibernated", hibernated, 0, 0},
		"waking up":   {func(s *seed) { s.shoot.Status.IsHibernated = true }, "hibernated", hibernated, 0, 0},
		"a deletion":  {func(s *seed) { s.shoot.DeletionTimestamp = new(metav1.Now()) }, "", "null", 0, 0},
		"the default": {func(s *seed) { s.SetPolicy(v1alpha1.PolicySpec{}) }, "", "null", 0, 0},
		"the kill switch": {func(s *seed) {
			s.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff, Preflight: v1alpha1.Preflight{Enabled: true}})
		}, "", "null", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSeed(t)
				c.edit(s)
				s.awaitItsMoment()
				s.run(t.Context())
				if next := s.run(t.Context()).RequeueAfter; next != c.next || s.opened != c.opened || s.closed != c.opened || s.states() != c.state {
					t.Errorf("it is %q and due in %s, after %d checks of which %d were closed", s.states(), next, s.opened, s.closed)
				}
				encoded, err := json.Marshal(s.store.Report(period, time.Now()).Shoots)
				if s.Must(err); !strings.Contains(string(encoded), c.text) || strings.Contains(string(encoded), "10.0.0.1") {
					t.Errorf("the report has %s", encoded)
				}
				s.ExpectWrites("for a check", 0)
			})
		})
	}
}

func TestAShootThatHangsQueuesBehindTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSeed(t)
		s.onBudgets = func() error { time.Sleep(time.Minute); return context.DeadlineExceeded }
		if got := s.run(t.Context()); *got.Priority >= handler.LowPriority || got.RequeueAfter != period {
			t.Errorf("it is due in %s, with the priority %d", got.RequeueAfter, *got.Priority)
		}
		time.Sleep(period)
		s.onBudgets = nil
		if got := s.run(t.Context()); *got.Priority != handler.LowPriority || s.states() != "checked" {
			t.Errorf("it is %q, with the priority %d", s.states(), *got.Priority)
		}
	})
}

func TestOnlyProofCountsAShootAsAtRisk(t *testing.T) {
	s := newSeed(t)
	s.store.put(one, found(true, blocked, blocked,
		preflight.Risk{Rule: v1alpha1.RuleAPIRemoved, Minor: 36}, preflight.Risk{Rule: v1alpha1.RuleDowntimeExpected, Unproven: true}), period, time.Now())
	if got := s.states(); got != "checked drain-blocked" {
		t.Errorf("got %q", got)
	}
}
