package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/chartrenderer"
	monitoringutils "github.com/gardener/gardener/pkg/component/observability/monitoring/utils"
	"github.com/gardener/gardener/pkg/features"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus/prometheus/promql/parser"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/test/sandbox"
)

// rendered holds the chart's objects by kind/name, in lower case.
type rendered map[string]string

// renderAsGardener takes values in YAML.
func (e env) renderAsGardener(namespace, values string) rendered {
	e.Helper()
	dir := e.TempDir()
	e.must(e.Helm(e.Context(), "package", e.Chart(), "--version=0.0.0", "--destination="+dir))
	archive, readErr := os.ReadFile(filepath.Join(dir, "healthgate-0.0.0.tgz"))
	renderer, rendererErr := chartrenderer.NewForConfig(e.Config)
	inJSON, valuesErr := yaml.YAMLToJSON([]byte(values))
	e.must(errors.Join(readErr, rendererErr, valuesErr))
	chart, err := renderer.RenderArchive(archive, "healthgate", namespace, json.RawMessage(inJSON))
	e.must(err)
	objects := rendered{}
	for _, file := range chart.Files() {
		for name, text := range file {
			objects[name] = text
		}
	}
	return objects
}

func decodeRendered[T any](e env, objects rendered, name string) (obj T) {
	e.Helper()
	if objects[name] == "" {
		e.Fatalf("the chart has no %s", name)
	}
	e.must(yaml.UnmarshalStrict([]byte(objects[name]), &obj))
	return obj
}

func TestGardenersMonitoringSelectsWhatTheChartBrings(t *testing.T) {
	e := withSeedAPIs.takeTurn(t).at(sandbox.HealthgateNamespace)
	for _, c := range []struct{ values, prometheus, plutono, of string }{
		{"gardener: {seed: {name: a}}", "aggregate", "seed", "seed"},
		{"gardener: {seed: {name: a}, clusterTypes: {gardenRuntimeCluster: true}}", "aggregate", "garden", "seed"},
		{"gardener: {virtualCluster: {namespace: extension-healthgate}}", "garden", "garden", "garden"},
	} {
		objects, want := e.renderAsGardener(e.ns, c.values), monitoringutils.ConfigObjectMeta("healthgate", e.ns, c.prometheus)
		monitor := decodeRendered[monitoringv1.ServiceMonitor](e, objects, "servicemonitor/"+want.Name)
		rule := decodeRendered[monitoringv1.PrometheusRule](e, objects, "prometheusrule/"+want.Name)
		service := decodeRendered[corev1.Service](e, objects, "service/healthgate")
		selects := func(selector, set labels.Set) bool { return selector.AsSelector().Matches(set) }
		if !selects(want.Labels, monitor.Labels) || !selects(want.Labels, rule.Labels) || !selects(monitor.Spec.Selector.MatchLabels, service.Labels) {
			t.Errorf("%s: a selector misses", c.values)
		}

		kept := regexp.MustCompile("^(" + monitor.Spec.Endpoints[0].MetricRelabelConfigs[0].Regex + ")$")
		for i, alert := range e.alerts() {
			got := rule.Spec.Groups[0].Rules[i]
			if got.Expr.String() != alert.Expr || got.Annotations["summary"] != alert.Annotations["summary"] || got.Labels["visibility"] != "operator" {
				t.Errorf("%s has become %+v", alert.Alert, got)
			}
			expression, err := promQL.ParseExpr(alert.Expr)
			e.must(err)
			parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
				if selector, ok := node.(*parser.VectorSelector); ok && !kept.MatchString(selector.Name) {
					t.Errorf("the ServiceMonitor drops %s", selector.Name)
				}
				return nil
			})
		}

		configMap := decodeRendered[corev1.ConfigMap](e, objects, "configmap/healthgate-dashboard-"+c.of)
		var dashboard struct{ Panels []struct{ Datasource string } }
		e.must(json.Unmarshal([]byte(configMap.Data["healthgate-"+c.of+".json"]), &dashboard))
		if configMap.Namespace != v1beta1constants.GardenNamespace || configMap.Labels[v1beta1constants.LabelPrefixMonitoringDashboard+c.plutono] != "true" ||
			dashboard.Panels[0].Datasource != "prometheus-"+c.prometheus {
			t.Errorf("%s: Plutono would not show %v with %v", c.values, configMap.ObjectMeta, dashboard)
		}
	}

	// With this feature gate, a target that is down makes the seed unhealthy.
	const counted = "gardener: {seed: {name: a}, gardenlet: {featureGates: {" + string(features.PrometheusHealthChecks) + ": true}}}\n"
	for values, want := range map[string]struct {
		scraped bool
		alert   string
	}{
		counted: {false, "HealthGateNotScraped"},
		counted + "monitoring: {despiteHealthChecks: true}":           {true, "HealthGateDown"},
		"{gardener: {seed: {name: a}}, monitoring: {enabled: false}}": {false, ""},
		"{}": {false, ""},
	} {
		objects := e.renderAsGardener(e.ns, values)
		_, scraped := objects["servicemonitor/aggregate-healthgate"]
		alert := regexp.MustCompile(`HealthGate\w+`).FindString(objects["prometheusrule/aggregate-healthgate"])
		if scraped != want.scraped || alert != want.alert {
			t.Errorf("%s: scraped is %t, and the first alert %q", values, scraped, alert)
		}
	}
}
