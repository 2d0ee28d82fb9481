package collector

import (
	"errors"
	"sync"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/controller/remediation"
	"github.com/healthgate/healthgate/internal/kinds"
)

// scrape returns the values by the metric's name and its labels' values.
func scrape(t *testing.T, from prometheus.Gatherer) map[string]float64 {
	t.Helper()
	families, err := from.Gather()
	if err != nil {
		t.Error(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			values[name] = metric.GetGauge().GetValue()
		}
	}
	return values
}

func TestTheLeaderCountsWatchedKindsAndHeldPauses(t *testing.T) {
	f := controllertest.New(t,
		controllertest.HealthCheck("held", &v1alpha1.Pause{Since: metav1.NewTime(time.Now().Add(-2 * time.Hour))}),
		controllertest.HealthCheck("expired", &v1alpha1.Pause{Since: metav1.NewTime(time.Now().Add(-9 * time.Hour)), Expired: true}),
		controllertest.HealthCheck("yielded", &v1alpha1.Pause{Since: metav1.NewTime(time.Now().Add(-3 * time.Hour)), YieldsTo: "machine-a"}),
		controllertest.HealthCheck("running", nil),
	)
	for namespace, annotations := range map[string]map[string]string{
		"a": {v1alpha1.AnnotationHealth: "healthy"},
		"b": {v1alpha1.AnnotationHealth: "made-up"},
		"c": nil,
		"d": {
			v1alpha1.AnnotationHealth: "unhealthy", v1alpha1.AnnotationOverrideReason: "a repair",
			v1alpha1.AnnotationOverrideUntil: time.Now().Add(time.Hour).Format(time.RFC3339),
		},
	} {
		shoot := controllertest.Shoot(namespace, gardencorev1beta1.ConditionTrue)
		shoot.Annotations = annotations
		f.Must(f.API.Create(t.Context(), shoot))
	}
	elected, apis, status, registry := make(chan struct{}), &controller.APIs{}, remediation.NewStatus(f.Cache), prometheus.NewPedanticRegistry()
	remediation.Add(f.Manager(), f.Server, apis, status)
	f.Must(registry.Register(Collector{Elected: elected, Cache: f.Cache, APIs: apis, Remediation: status}))
	if got := scrape(t, registry); len(got) > 0 {
		t.Errorf("a replica that does not lead reports %v", got)
	}

	// Scrapes overlap with discovery and with the reconcilers.
	close(elected)
	var others sync.WaitGroup
	others.Go(func() { scrape(t, registry) })
	others.Go(func() { status.Report("openshift/held", errors.New("it is forbidden")) })
	f.Discover(apis, kinds.Shoot, controllertest.HealthChecks)
	others.Wait()

	got := scrape(t, registry)
	got["healthgate_pause_age_seconds"] = (time.Duration(got["healthgate_pause_age_seconds"]) * time.Second).Truncate(time.Hour).Seconds()
	if diff := cmp.Diff(map[string]float64{
		"healthgate_objects Shoot healthy": 1, "healthgate_objects Shoot unhealthy": 1, "healthgate_objects Shoot unknown": 2,
		"healthgate_objects Shoot progressing": 0, "healthgate_objects Shoot suspended": 0,
		"healthgate_overrides Shoot": 1, "healthgate_paused_objects": 1, "healthgate_pause_age_seconds": 7200,
	}, got); diff != "" {
		t.Error(diff)
	}
}
