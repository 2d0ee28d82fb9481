package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/rules"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	promQL = parser.NewParser(parser.Options{})
	noLog  = slog.New(slog.DiscardHandler)
)

func (e env) alerts() []rulefmt.Rule {
	e.Helper()
	file, errs := rulefmt.ParseFile(filepath.Join(programs.Root, "manifests", "alerts.yaml"), false, model.UTF8Validation, promQL, noLog)
	e.must(errors.Join(errs...))
	return file.Groups[0].Rules
}

// atEase are the series of a sound installation, with a sample each five minutes for 13 hours. The one denial, the
// one unchecked request, the one blind stamp, the short outages, the hour-long override and kill switch, and half a day
// in warn mode are nothing to wake anyone for.
var atEase = map[string]string{
	`healthgate_build_info`:                                                "1x156",
	`leader_election_master_status{name="healthgate"}`:                     "1x156",
	`healthgate_certificate_expiry_timestamp_seconds`:                      "2592000x156",
	`healthgate_review_duration_seconds_bucket{le="1"}`:                    "0+100x156",
	`healthgate_review_duration_seconds_bucket{le="2"}`:                    "0+100x156",
	`healthgate_review_duration_seconds_bucket{le="+Inf"}`:                 "0+100x156",
	`healthgate_unchecked_total{route="/a"}`:                               "0x10 1x145",
	`healthgate_incomplete_checks_total{rule="a"}`:                         "0x10 1x145",
	`healthgate_decisions_total{rule="a",action="deny",dry_run="false"}`:   "0x10 1x145",
	`healthgate_decisions_total{rule="a",action="deny",dry_run="true"}`:    "0+1x156",
	`healthgate_unrecorded_rollouts_total{kind="Shoot",stamp="blind"}`:     "0x10 1x145",
	`healthgate_shoots_down`:                                               "0x10 1x3 0x141",
	`healthgate_objects{kind="Shoot",state="healthy"}`:                     "95x156",
	`healthgate_objects{kind="Shoot",state="unhealthy"}`:                   "5x156",
	`healthgate_overrides{kind="Shoot"}`:                                   "1x12 0x143",
	`healthgate_pause_age_seconds`:                                         "0+300x12 0x143",
	`healthgate_pause_changes_total{platform="gardener",change="expired"}`: "0x156",
	`healthgate_release_bounds_reached_total{bound="releases"}`:            "0x156",
	`healthgate_release_bounds_reached_total{bound="rollouts"}`:            "0+1x156",
	`healthgate_release_panics_total`:                                      "0x156",
	`healthgate_report_failing`:                                            "0x10 1x1 0x143",
	`healthgate_stamp_key_failing`:                                         "0x10 1x1 0x143",
	`healthgate_releases{verdict="Bad"}`:                                   "0x156",
	`healthgate_policy_mode{mode="off"}`:                                   "0x10 1x12 0x132",
	`healthgate_policy_mode{mode="warn"}`:                                  "1x156",
	`healthgate_policy_missing`:                                            "0x10 1x0 0x144",
	`healthgate_garden_connected`:                                          "1x10 0x1 1x143",
	`healthgate_preflight_shoots{state="checked"}`:                         "20x156",
	`healthgate_preflight_shoots{state="unknown"}`:                         "2x10 30x3 2x141",
	`healthgate_seed_reports{state="Merged"}`:                              "20x156",
	`healthgate_seed_reports{state="Stale"}`:                               "0x10 1x1 0x143",
}

func TestEachAlertFiresForItsOwnFaultAlone(t *testing.T) {
	t.Parallel()
	faults := map[string]struct{ series, values string }{
		"":                              {`up`, "1"},
		"HealthGateDown":                {`healthgate_build_info`, "1x10"},
		"HealthGateHasNoLeader":         {`leader_election_master_status{name="healthgate"}`, "0x156"},
		"HealthGateCertificateExpiring": {`healthgate_certificate_expiry_timestamp_seconds`, "620000x156"},
		"HealthGateSlow":                {`healthgate_review_duration_seconds_bucket{le="1"}`, "0+95x156"},
		"HealthGatePassesUnchecked":     {`healthgate_unchecked_total{route="/a"}`, "0+1x156"},
		"HealthGateChecksIncomplete":    {`healthgate_incomplete_checks_total{rule="a"}`, "0+1x156"},
		"HealthGateRolloutsUnrecorded":  {`healthgate_unrecorded_rollouts_total{kind="Shoot",stamp="blind"}`, "0+1x156"},
		"HealthGateShootsDown":          {`healthgate_shoots_down`, "1x156"},
		"HealthGateKeepsDenying":        {`healthgate_decisions_total{rule="a",action="deny",dry_run="false"}`, "0+1x156"},
		"HealthGateManyUnhealthy":       {`healthgate_objects{kind="Shoot",state="unhealthy"}`, "15x156"},
		"HealthGateOverridden":          {`healthgate_overrides{kind="Shoot"}`, "1x156"},
		"HealthGatePauseLong":           {`healthgate_pause_age_seconds`, "0+300x156"},
		"HealthGatePauseExpired":        {`healthgate_pause_changes_total{platform="gardener",change="expired"}`, "0x10 1x145"},
		"HealthGateEvidenceDropped":     {`healthgate_release_bounds_reached_total{bound="releases"}`, "0x10 1x145"},
		"HealthGateInternalError":       {`healthgate_release_panics_total`, "0x10 1x145"},
		"HealthGateReportFailing":       {`healthgate_report_failing`, "1x156"},
		"HealthGateStampKeyFailing":     {`healthgate_stamp_key_failing`, "1x156"},
		"HealthGateReleaseHeld":         {`healthgate_releases{verdict="Bad"}`, "0x10 1x145"},
		"HealthGateOff":                 {`healthgate_policy_mode{mode="off"}`, "1x156"},
		"HealthGatePolicyMissing":       {`healthgate_policy_missing`, "0x10 1x145"},
		"HealthGateVersionStopped":      {`healthgate_staged_versions{state="stopped"}`, "1x156"},
		"HealthGateSecretsUnguarded":    {`healthgate_payload_secrets{state="unlisted"}`, "1x156"},
		"HealthGatePreflightBlind":      {`healthgate_preflight_shoots{state="unknown"}`, "30x156"},
		"HealthGateGardenAway":          {`healthgate_garden_connected`, "1x10 0x145"},
		"HealthGateSeedReportSetAside":  {`healthgate_seed_reports{state="Stale"}`, "1x156"},
	}
	e := env{T: t}
	const slow, week = "HealthGateOnlyWarns", 7 * 24 * time.Hour
	for _, alert := range e.alerts() {
		if _, found := faults[alert.Alert]; alert.Alert == slow {
			if got := e.fired("load 5m\n"+`healthgate_policy_mode{mode="warn"} 1x2100`, week+time.Hour, alert); len(got) == 0 {
				t.Error("a week in warn mode raises no alert")
			}
		} else if !found {
			t.Errorf("%s has no fault here", alert.Alert)
		}
	}
	for want, fault := range faults {
		series, load := maps.Clone(atEase), "load 5m\n"
		series[fault.series] = fault.values
		for name, values := range series {
			load += name + " " + values + "\n"
		}
		if got := e.fired(load, 13*time.Hour, e.alerts()...); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%v: want the alerts [%s], got %v", fault, want, got)
		}
	}
}

// fired has Prometheus's engine evaluate the alerts over the series, and returns those that ever fire.
func (e env) fired(load string, until time.Duration, alerts ...rulefmt.Rule) []string {
	e.Helper()
	storage := promqltest.LoadedStorage(e.T, load)
	query, fired := rules.EngineQueryFunc(promqltest.NewTestEngine(e.T, false, 0, 100_000), storage), sets.New[string]()
	for _, alert := range alerts {
		expression, err := promQL.ParseExpr(alert.Expr)
		e.must(err)
		rule := rules.NewAlertingRule(alert.Alert, expression, time.Duration(alert.For), 0, labels.FromMap(alert.Labels), labels.EmptyLabels(), labels.EmptyLabels(), "", true, noLog)
		for at := time.Duration(0); at <= until; at += 5 * time.Minute {
			_, err := rule.Eval(e.Context(), 0, time.Unix(0, 0).Add(at+time.Second), query, nil, 0)
			if e.must(err); slices.ContainsFunc(rule.ActiveAlerts(), func(a *rules.Alert) bool { return a.State == rules.StateFiring }) {
				fired.Insert(alert.Alert)
			}
		}
	}
	return sets.List(fired)
}

func TestTheMetricsCountAndTheDashboardAlertsAndManualMatchThem(t *testing.T) {
	e := withAPIsOnly.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	policy := syncingEvery(time.Hour)
	policy.Preflight.Enabled = true
	e.must(e.SetPolicy(t.Context(), policy))
	m := machines{e, clusterAPI{version: "v1beta2"}}
	m.atRest()
	m.start(e, 1)
	e.expect(e.create("kind: ["), "payload-undecodable", "")
	e.expectAdmitted(e.create(e.deployment("api", "1")))
	e.kubectl(0, "", "healthgate", "override", "mr/addon", "--reason=a")
	cutOff := e.in(t)
	cutOff.inShoot = true
	cutOff.must(e.SetShootKubeconfig(t.Context(), cutOff.ns, []byte("{")))
	cutOff.expect(cutOff.create(cutOff.deployment("api", "1")), "", "object-invalid")
	for series, want := range map[string]int{
		`healthgate_objects{kind="ManagedResource",state="progressing"}`: 1,
		`healthgate_overrides{kind="ManagedResource"}`:                   1,
		`healthgate_paused_objects`:                                      1,
		`healthgate_incomplete_checks_total{rule="object-invalid"}`:      1,
	} {
		e.eventually(func() error {
			if got := e.metric(series); got != want {
				return fmt.Errorf("%s is %d, not %d", series, got, want)
			}
			return nil
		})
	}
	e.eventually(func() error {
		if !strings.Contains(e.metricsPage(), "healthgate_releases") {
			return errors.New("the releases are not counted yet")
		}
		return nil
	})

	textParser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := textParser.TextToMetricFamilies(strings.NewReader(e.metricsPage()))
	e.must(err)
	if age := families["healthgate_pause_age_seconds"].GetMetric()[0].GetGauge().GetValue(); age <= 0 || age > 600 {
		t.Errorf("the pause is %f s old", age)
	}
	if end := families["healthgate_certificate_expiry_timestamp_seconds"].GetMetric()[0].GetGauge().GetValue(); time.Until(time.Unix(int64(end), 0)).Round(24*time.Hour) != 365*24*time.Hour {
		t.Errorf("the certificate ends at %f", end)
	}
	// Only a landscape, or a policy with stages, gives these a series.
	metrics.GardenConnected.WithLabelValues()
	metrics.SeedReports.WithLabelValues("Stale")
	metrics.StagedVersions.WithLabelValues("stopped")
	optional := prometheus.NewRegistry()
	optional.MustRegister(metrics.GardenConnected, metrics.SeedReports, metrics.StagedVersions)
	gathered, err := optional.Gather()
	e.must(err)
	for _, family := range gathered {
		families[family.GetName()] = family
	}
	var served []labels.Labels
	for name, family := range families {
		if strings.HasPrefix(name, "healthgate_") {
			e.expectText(string(e.read(e.Root, "docs", "monitoring.md")), "`"+name+"`")
		}
		for _, metric := range family.GetMetric() {
			series := map[string]string{model.MetricNameLabel: name}
			if metric.GetHistogram() != nil {
				series[model.MetricNameLabel], series["le"] = name+"_bucket", "1"
			}
			for _, label := range metric.GetLabel() {
				series[label.GetName()] = label.GetValue()
			}
			served = append(served, labels.FromMap(series))
		}
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	e.must(json.Unmarshal(e.read(e.Root, "manifests", "dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			e.expectAnswerable(strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"), served)
		}
	}
	for _, alert := range e.alerts() {
		e.expectAnswerable(alert.Expr, served)
	}
}

func TestABlindStampGetsOneWarningAndIsCounted(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	const blind = `healthgate_unrecorded_rollouts_total{kind="ManagedResource",stamp="blind"}`
	before := e.metric(blind)
	expectOneWarning := func(o *outcome) {
		t.Helper()
		if o.denial != "" || len(o.warnings) != 1 || !strings.Contains(o.text(), "could not read what this update brings or replaces") {
			t.Errorf("want one warning of a blind stamp, got:%s", o.text())
		}
	}
	if expectOneWarning(e.patch(e.managedResource(), pointTo("later"), client.DryRunAll)); e.metric(blind) != before {
		t.Error("a dry run is counted")
	}
	// First the new Secret is missing, and then the old one.
	expectOneWarning(e.patch(e.managedResource(), pointTo("later")))
	e.awaitCondition("ResourcesApplied", "False")
	expectOneWarning(e.rollOut(e.deployment("api", "2")))
	e.awaitApplied()

	// The API server repeats admission if the resource manager writes at the same moment.
	after := e.metric(blind)
	if o := e.rollOut(e.deployment("api", "3")); o.text() != "\n" || after < before+2 || e.metric(blind) != after {
		t.Errorf("the count went from %d to %d and %d, and a readable update got:%s", before, after, e.metric(blind), o.text())
	}
}

// expectAnswerable checks that each selector of a query finds a series, which has the labels that it is grouped by.
func (e env) expectAnswerable(query string, served []labels.Labels) {
	e.Helper()
	expression, err := promQL.ParseExpr(query)
	e.must(err)
	parser.Inspect(expression, func(node parser.Node, path []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		var grouping []string
		for _, parent := range path {
			if aggregate, ok := parent.(*parser.AggregateExpr); ok {
				grouping = aggregate.Grouping
			}
		}
		if !slices.ContainsFunc(served, func(series labels.Labels) bool {
			return labels.Selector(selector.LabelMatchers).Matches(series) && !slices.ContainsFunc(grouping, func(name string) bool { return !series.Has(name) })
		}) {
			e.Errorf("%s by %v is not served, in: %s", selector, grouping, query)
		}
		return nil
	})
}
