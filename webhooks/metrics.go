package webhooks

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/healthgate/healthgate/internal/gate"
)

var (
	reviews = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "healthgate_reviews_total", Help: "Updates that were judged.",
	}, []string{"kind", "allowed", "dry_run"})
	decisions = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "healthgate_decisions_total", Help: "Updates on which a rule took an action.",
	}, []string{"rule", "action", "dry_run"})
	unchecked = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "healthgate_unchecked_total", Help: "Requests that passed without a verdict.",
	}, []string{"route"})
	incomplete = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "healthgate_incomplete_checks_total", Help: "Things that a rule could not look at, and so let pass.",
	}, []string{"rule"})
	durations = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "healthgate_review_duration_seconds", Help: "Time to answer a request.",
		Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, timeoutSeconds},
	}, []string{"route"})
)

// startCounters makes the series that alerts watch, since Prometheus sees no increase from nothing.
func startCounters() {
	for _, rule := range gate.Rules() {
		incomplete.WithLabelValues(string(rule))
		decisions.WithLabelValues(string(rule), string(gate.Deny), "false")
	}
}
