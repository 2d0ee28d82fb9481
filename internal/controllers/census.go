package controllers

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/status"
)

var (
	objectsByState = prometheus.NewDesc("healthgate_objects", "Guarded objects by health state.", []string{"kind", "state"}, nil)
	overrides      = prometheus.NewDesc("healthgate_overrides", "Guarded objects whose override holds now.", []string{"kind"}, nil)
	pausedObjects  = prometheus.NewDesc("healthgate_paused_objects", "Objects whose remediation is paused.", nil, nil)
	pauseAge       = prometheus.NewDesc("healthgate_pause_age_seconds", "Age of the oldest pause that is held, or 0.", nil, nil)
)

// census counts what the leader's caches hold, at each scrape. Other replicas report nothing.
type census struct{ *set }

func (census) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{objectsByState, overrides, pausedObjects, pauseAge} {
		descriptions <- d
	}
}

// Collect leaves out what it cannot count, such as a kind whose cache has not synced.
func (c census) Collect(metrics chan<- prometheus.Metric) {
	select {
	case <-c.mgr.Elected():
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	c.countGuarded(ctx, metrics, kinds.ManagedResource, &resourcesv1alpha1.ManagedResourceList{})
	c.countGuarded(ctx, metrics, kinds.Shoot, &gardencorev1beta1.ShootList{})
	c.countPauses(ctx, metrics)
}

func (c census) countGuarded(ctx context.Context, metrics chan<- prometheus.Metric, kind schema.GroupVersionKind, list client.ObjectList) {
	if _, started := c.started.Load(kind); !started || c.mgr.GetCache().List(ctx, list, client.UnsafeDisableDeepCopy) != nil {
		return
	}
	counts, overridden, g := map[string]float64{}, 0.0, gate.Gate{Now: time.Now()}
	_ = meta.EachListItem(list, func(item runtime.Object) error { // It is a list, and nothing fails.
		if obj, ok := item.(client.Object); ok {
			counts[obj.GetAnnotations()[v1alpha1.AnnotationHealth]]++
			if g.IsOverridden(obj) {
				overridden++
			}
		}
		return nil
	})
	// Anyone can write the annotation, so only its known values become labels.
	rest := float64(meta.LenList(list))
	for _, state := range []health.State{health.Healthy, health.Progressing, health.Suspended, health.Unhealthy} {
		name := status.Annotation(state)
		rest -= counts[name]
		metrics <- prometheus.MustNewConstMetric(objectsByState, prometheus.GaugeValue, counts[name], kind.Kind, name)
	}
	metrics <- prometheus.MustNewConstMetric(objectsByState, prometheus.GaugeValue, rest, kind.Kind, status.Annotation(health.Unknown))
	metrics <- prometheus.MustNewConstMetric(overrides, prometheus.GaugeValue, overridden, kind.Kind)
}

func (c census) countPauses(ctx context.Context, metrics chan<- prometheus.Metric) {
	var held, oldest float64
	targets, _ := c.board.read()
	paused, problems := c.listPaused(ctx, targets)
	if len(problems) > 0 {
		return
	}
	for _, p := range paused {
		if !p.Expired {
			held, oldest = held+1, max(oldest, time.Since(p.Since.Time).Seconds())
		}
	}
	metrics <- prometheus.MustNewConstMetric(pausedObjects, prometheus.GaugeValue, held)
	metrics <- prometheus.MustNewConstMetric(pauseAge, prometheus.GaugeValue, oldest)
}
