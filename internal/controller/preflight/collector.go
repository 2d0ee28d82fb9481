package preflight

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/preflight"
)

// collector counts the results at each scrape.
type collector struct {
	store    *Store
	policies *policy.Source
}

func (collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- metrics.PreflightShoots.Desc()
	descriptions <- metrics.PreflightRisks.Desc()
}

func (c collector) Collect(values chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	current, err := c.policies.Current(ctx)
	if err != nil || current.PreflightPeriod() == 0 {
		return
	}
	report := c.store.Report(current.PreflightPeriod(), time.Now())
	states, byRule := map[string]float64{"checked": 0, "abridged": 0, "unknown": 0, "hibernated": 0, "omitted": float64(report.Omitted)}, map[v1alpha1.RuleID]float64{}
	for _, result := range report.Shoots {
		states[stateOf(result)]++
		counted := map[v1alpha1.RuleID]bool{}
		for _, risk := range result.Risks {
			if isProven(risk, result.To) && !counted[risk.Rule] {
				byRule[risk.Rule], counted[risk.Rule] = byRule[risk.Rule]+1, true
			}
		}
	}
	for state, count := range states {
		values <- metrics.PreflightShoots.Gauge(count, state)
	}
	for _, id := range preflight.InsideRules() {
		values <- metrics.PreflightRisks.Gauge(byRule[id], string(id))
	}
}

func stateOf(result preflight.Result) string {
	switch {
	case result.Unknown == hibernated:
		return "hibernated"
	case result.Unknown != "", slices.ContainsFunc(result.Risks, isUnchecked):
		return "unknown"
	case result.Abridged, result.PlacementsAbridged:
		return "abridged"
	default:
		return "checked"
	}
}
