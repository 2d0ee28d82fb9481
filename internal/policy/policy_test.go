package policy

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

func specOf(t *testing.T, text string) (spec v1alpha1.PolicySpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func compiled(t *testing.T, text string) *Policy {
	t.Helper()
	p, errs := Compile(specOf(t, text))
	if errs != nil {
		t.Fatal(errs)
	}
	return p
}

func objectOf(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func nodesCheck(more string) string {
	return "checks: [{name: a, conditionType: A, attachTo: {kind: Worker}, nodes: {}, " + more + "}]"
}

func TestWhatIsWrongIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		nodesCheck(`precondition: "shot.spec"`):                        "spec.checks[0].precondition: Invalid value: \"shot.spec\": 1:1: undeclared reference to 'shot'",
		nodesCheck(`precondition: "1 + 1"`):                            "gives int, and must give bool",
		nodesCheck(`precondition: "object.a.matches('(')"`):            "missing closing )",
		nodesCheck(`errorCodes: [{pattern: "(", code: ERR_A}]`):        "spec.checks[0].errorCodes[0].pattern",
		nodesCheck(`managedResource: a`):                               "set one of",
		strings.Replace(nodesCheck(""), "A,", "ResourcesHealthy,", 1):  "another controller writes this type",
		strings.Replace(nodesCheck(""), "Worker", "Shoot", 1):          "spec.checks[0].attachTo.kind",
		"customHealth: [{apiVersion: v1, kind: Pod, current: 'true'}]": "its own assessment",
		"customHealth: [{apiVersion: a/v1, kind: A}]":                  "spec.customHealth[0].current: Required",
		"syncPeriod: 1ms": "must be at least 1s",
	} {
		if _, errs := Compile(specOf(t, text)); errs == nil || !strings.Contains(errs.ToAggregate().Error(), want) {
			t.Errorf("%s: got %v", text, errs)
		}
	}
}

func TestTheLastValidSpecStaysInForceButForTheKillSwitch(t *testing.T) {
	bad := "\n" + nodesCheck(`precondition: "("`)
	last := specOf(t, "mode: audit\n"+nodesCheck(""))
	for _, c := range []struct {
		spec   string
		last   *v1alpha1.PolicySpec
		mode   v1alpha1.Mode
		checks int
	}{
		{"mode: warn", &last, "warn", 0},
		{"mode: warn" + bad, &last, "audit", 1},
		{"mode: warn" + bad, nil, "warn", 0},
		{"mode: 'off'" + bad, &last, "off", 0},
	} {
		if got := InForce(&v1alpha1.HealthGatePolicy{Spec: specOf(t, c.spec), Status: v1alpha1.PolicyStatus{LastValid: c.last}}); got.Mode != c.mode || len(got.checks) != c.checks {
			t.Errorf("%+v: got %+v", c, got.PolicySpec)
		}
	}
}

func TestACheckAttachesToWhatMatchesEverything(t *testing.T) {
	worker := objectOf(t, "metadata: {name: w, namespace: ns, labels: {a: b}}\nspec: {type: aws}")
	for attachment, want := range map[string]int{
		"kind: Worker, type: aws, name: w, namespace: ns, selector: {matchLabels: {a: b}}": 1,
		"kind: Network": 0, "kind: Worker, type: gcp": 0, "kind: Worker, name: x": 0, "kind: Worker, namespace: x": 0,
		"kind: Worker, selector: {matchLabels: {a: x}}": 0,
	} {
		if got := compiled(t, strings.Replace(nodesCheck(""), "kind: Worker", attachment, 1)).ChecksOf("Worker", worker); len(got) != want {
			t.Errorf("%s: got %d checks", attachment, len(got))
		}
	}
}

func TestACostlyPreconditionIsCutOff(t *testing.T) {
	worker := objectOf(t, "spec: {items: ["+strings.Repeat("1,", 200)+"]}")
	p := compiled(t, nodesCheck(`precondition: "object.spec.items.all(a, object.spec.items.all(b, object.spec.items.all(c, a == c)))"`))
	if _, err := p.ChecksOf("Worker", worker)[0].Precondition(t.Context(), health.Subject{Object: worker}); err == nil || !strings.Contains(err.Error(), "cost limit") {
		t.Errorf("got %v", err)
	}
}

func TestCustomHealthTakesTheFirstTrueExpression(t *testing.T) {
	p := compiled(t, `customHealth:
- apiVersion: a.example/v1
  kind: Widget
  inProgress: "!has(status.phase)"
  failed: status.phase != "Up" && status.errors > 0
  current: object.status.phase == "Up"`)
	for status, want := range map[string]health.State{
		"":                    health.Progressing,
		"status: {phase: Up}": health.Healthy,
		"status: {phase: Up, observedGeneration: 1}": health.Progressing,
		"status: {phase: Down, errors: 1}":           health.Unhealthy,
		"status: {phase: Down, errors: 0}":           health.Progressing,
		"status: {phase: Down}":                      health.Unknown,
	} {
		if got := p.Assess(objectOf(t, "apiVersion: a.example/v1\nkind: Widget\nmetadata: {generation: 2}\n"+status), time.Time{}); got.State != want {
			t.Errorf("%s: got %+v", status, got)
		}
	}
}
