package policy

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
)

// modeCollector tells on every replica which mode is in force, so that a forgotten kill switch raises an alert.
type modeCollector struct{ source *policy.Source }

func (modeCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- metrics.PolicyMode.Desc()
}

func (c modeCollector) Collect(values chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	current, err := c.source.Current(ctx)
	if err != nil {
		return // The cache has not synced, which /readyz reports.
	}
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeEnforce, v1alpha1.ModeWarn, v1alpha1.ModeAudit, v1alpha1.ModeOff} {
		var value float64
		if mode == current.Mode {
			value = 1
		}
		values <- metrics.PolicyMode.Gauge(value, string(mode))
	}
}
