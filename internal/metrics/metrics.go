// Package metrics defines all of healthgate's metrics. "make generate" copies them to the manual.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Every replica reports these.
var (
	Reviews   = counter(define("healthgate_reviews_total", "Updates that were judged.", "kind", "allowed", "dry_run"))
	Decisions = counter(define("healthgate_decisions_total",
		"Updates on which a rule took the action `deny`, `warn` or `audit`. Those that `enforce` would have denied also count as `would-deny`.", "rule", "action", "dry_run"))
	// The last bucket ends where the API server stops waiting.
	ReviewDuration = histogram(define("healthgate_review_duration_seconds", "Time to answer a request.", "route"),
		0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 3)
	Unchecked          = counter(define("healthgate_unchecked_total", "Requests that passed without a verdict.", "route"))
	IncompleteChecks   = counter(define("healthgate_incomplete_checks_total", "Things that a rule could not look at, and so let pass.", "rule"))
	UnrecordedRollouts = counter(define("healthgate_unrecorded_rollouts_total", "Rollouts that were admitted with a stamp that is `blind` or `lost`.", "kind", "stamp"))

	ShootClients = gauge(define("healthgate_shoot_clients", "Shoots for which a client is kept. At 1024, the one that was used longest ago gives way.")).WithLabelValues()
	ShootsDown   = gauge(define("healthgate_shoots_down", "Shoots whose API server has missed five probes in a row.")).WithLabelValues()

	CertificateExpiry = define("healthgate_certificate_expiry_timestamp_seconds", "When clients will stop accepting the serving certificate, because it or its CA ends.")
	BuildInfo         = gauge(define("healthgate_build_info", "Always 1.", "version"))
)

// The leader alone reports these.
var (
	Objects       = defineForLeader("healthgate_objects", "ManagedResources and Shoots, by health state.", "kind", "state")
	Overrides     = defineForLeader("healthgate_overrides", "ManagedResources and Shoots whose override holds now.", "kind")
	Releases      = gauge(defineForLeader("healthgate_releases", "Releases on record, by verdict.", "verdict"))
	ReleaseBounds = counter(defineForLeader("healthgate_release_bounds_reached_total",
		"Times that a [bound](releases.md#bounds) has cost evidence: `rollouts`, `releases`, `stamp`, `events` or `shared`.", "bound"))
	ReleasePanics = counter(defineForLeader("healthgate_release_panics_total",
		"Internal errors in gathering the evidence on releases. The work is tried again, and the log has the stack.")).WithLabelValues()
	PausedObjects = defineForLeader("healthgate_paused_objects", "Objects whose remediation is paused.")
	PauseAge      = defineForLeader("healthgate_pause_age_seconds", "Age of the oldest pause that is held, or 0.")
	PauseChanges  = counter(defineForLeader("healthgate_pause_changes_total",
		"Objects whose remediation was `paused`, `resumed`, or resumed because the pause `expired` or `yielded` to a machine that is down.", "platform", "change"))
)

// Definition describes a metric. Those above that are only a Definition are computed at each scrape.
type Definition struct {
	Name, Help string
	Labels     []string
	LeaderOnly bool
}

// Desc returns the description for a prometheus.Collector.
func (d Definition) Desc() *prometheus.Desc { return prometheus.NewDesc(d.Name, d.Help, d.Labels, nil) }

// Gauge returns one value for a prometheus.Collector.
func (d Definition) Gauge(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(d.Desc(), prometheus.GaugeValue, value, labels...)
}

// definitions lists all metrics, for the manual.
var definitions []Definition

func define(name, help string, labels ...string) Definition {
	return add(Definition{Name: name, Help: help, Labels: labels})
}

func defineForLeader(name, help string, labels ...string) Definition {
	return add(Definition{Name: name, Help: help, Labels: labels, LeaderOnly: true})
}

func add(d Definition) Definition {
	definitions = append(definitions, d)
	return d
}

func counter(d Definition) *prometheus.CounterVec {
	return promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: d.Name, Help: d.Help}, d.Labels)
}

func gauge(d Definition) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: d.Name, Help: d.Help}, d.Labels)
}

func histogram(d Definition, buckets ...float64) *prometheus.HistogramVec {
	return promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{Name: d.Name, Help: d.Help, Buckets: buckets}, d.Labels)
}
