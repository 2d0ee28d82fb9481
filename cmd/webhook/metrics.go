package main

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/healthgate/healthgate/certs"
	"github.com/healthgate/healthgate/internal/version"
)

func addMetrics(keeper *certs.Keeper) error {
	return errors.Join(
		metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "healthgate_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.Get()},
		}, func() float64 { return 1 })),
		metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "healthgate_certificate_expiry_timestamp_seconds", Help: "When clients will stop accepting the serving certificate, because it or its CA ends.",
		}, func() float64 { return float64(max(keeper.Expiry().Unix(), 0)) })),
	)
}
