// Package collector counts guarded objects and pauses for the metrics. It reads the leader's caches at each scrape, and
// reports nothing in other replicas.
package collector

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/remediation"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/status"
)

// Collector implements prometheus.Collector.
type Collector struct {
	// Elected is closed once this replica leads.
	Elected     <-chan struct{}
	Cache       client.Reader
	APIs        *controller.APIs
	Remediation *remediation.Status
}

// Describe implements prometheus.Collector.
func (Collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []metrics.Definition{metrics.Objects, metrics.Overrides, metrics.PausedObjects, metrics.PauseAge} {
		descriptions <- d.Desc()
	}
}

// Collect leaves out what it cannot count, such as a kind whose cache has not synced.
func (c Collector) Collect(values chan<- prometheus.Metric) {
	select {
	case <-c.Elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, kind := range registry.Guarded {
		// Listing a kind that is not watched yet would start a watch.
		if c.APIs.Seen(kind.GVK) {
			c.countObjects(ctx, values, kind)
		}
	}
	c.countPauses(ctx, values)
}

func (c Collector) countObjects(ctx context.Context, values chan<- prometheus.Metric, kind *guard.Kind) {
	objects, err := c.list(ctx, kind)
	if err != nil {
		return
	}
	counts, overridden, now := map[string]float64{}, 0.0, time.Now()
	for _, obj := range objects {
		if counts[obj.GetAnnotations()[v1alpha1.AnnotationHealth]]++; gate.IsOverridden(obj, now) {
			overridden++
		}
	}
	// Anyone can write the annotation, so only its known values become labels.
	rest := float64(len(objects))
	for _, state := range []health.State{health.Healthy, health.Progressing, health.Suspended, health.Unhealthy} {
		name := status.Annotation(state)
		rest -= counts[name]
		values <- metrics.Objects.Gauge(counts[name], kind.GVK.Kind, name)
	}
	values <- metrics.Objects.Gauge(rest, kind.GVK.Kind, status.Annotation(health.Unknown))
	values <- metrics.Overrides.Gauge(overridden, kind.GVK.Kind)
}

// list takes the objects straight from the watch's store if it can. A list of the cache would copy each of them, which
// is megabytes of garbage for each scrape of a full seed.
func (c Collector) list(ctx context.Context, kind *guard.Kind) ([]client.Object, error) {
	if informers, ok := c.Cache.(cache.Informers); ok {
		informer, err := informers.GetInformer(ctx, kind.New())
		if err != nil {
			return nil, err
		}
		if informer, ok := informer.(toolscache.SharedInformer); ok {
			stored := informer.GetStore().List()
			objects := make([]client.Object, len(stored))
			for i, obj := range stored {
				objects[i] = obj.(client.Object)
			}
			return objects, nil
		}
	}
	return guard.List(ctx, c.Cache, kind.NewList())
}

func (c Collector) countPauses(ctx context.Context, values chan<- prometheus.Metric) {
	paused, problems := c.Remediation.Paused(ctx)
	if len(problems) > 0 {
		return
	}
	var held, oldest float64
	for _, p := range paused {
		if !p.Expired && p.YieldsTo == "" {
			held, oldest = held+1, max(oldest, time.Since(p.Since.Time).Seconds())
		}
	}
	values <- metrics.PausedObjects.Gauge(held)
	values <- metrics.PauseAge.Gauge(oldest)
}
