package main

import (
	"github.com/prometheus/client_golang/prometheus"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/healthgate/healthgate/certs"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/version"
)

func addMetrics(keeper *certs.Keeper) error {
	metrics.BuildInfo.WithLabelValues(version.Get()).Set(1)
	return ctrlmetrics.Registry.Register(prometheus.CollectorFunc(func(values chan<- prometheus.Metric) {
		values <- metrics.CertificateExpiry.Gauge(float64(max(keeper.Expiry().Unix(), 0)))
		metrics.CollectBudget(load.Memory.Stats(), values)
	}))
}
