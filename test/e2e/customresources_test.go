package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// reportingKind defines a kind with a status subresource.
func reportingKind(group, kind, plural string) string {
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", `""`, plural+"."+group, fmt.Sprintf(`spec:
  group: %s
  scope: Namespaced
  names: {kind: %s, plural: %s}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`,
		group, kind, plural))
}

// No operator runs, so the test writes each status.
func TestCustomResourcesShowAndOnlyThoseWithPodsHold(t *testing.T) {
	const shown = v1alpha1.ConditionCustomResourcesHealthy
	e := onShared(t, syncingEvery(time.Second))
	e.must(e.AddGardenerCRDs("monitoring.coreos.com_prometheuses"))
	widget, worker := manifest("reporting.example/v1", "Widget", e.ns, "w", ""), manifest("extensions.gardener.cloud/v1alpha1", "Worker", e.ns, "nodes",
		"spec: {type: demo, region: north, secretRef: {name: cloud}, pools: []}")
	prometheus := manifest("monitoring.coreos.com/v1", "Prometheus", e.ns, "p", "spec: {replicas: 1}")
	payload := func(api string, more ...string) []string {
		return append(more, e.deployment("api", api), widget, worker,
			reportingKind("reporting.example", "Widget", "widgets"),
			// The chart grants no right on these two.
			reportingKind("private.example", "Gadget", "gadgets"), manifest("private.example/v1", "Gadget", e.ns, "g", ""),
			widgets("plain.example", "integer"), manifest("plain.example/v1", "Widget", e.ns, "plain", ""))
	}
	report := func(manifest, status string) {
		e.patchStatus(e.parse(manifest), e.asJSON("status: {"+status+"}"))
	}
	condition := func(typ, status string, age time.Duration) string {
		return fmt.Sprintf("{type: %s, status: %q, reason: Broken, message: S3CR3T, lastTransitionTime: %q}", typ, status, time.Now().Add(-age).UTC().Format(time.RFC3339))
	}
	e.create(payload("1")...)
	e.awaitApplied()
	e.awaitDeployment("api", health.Healthy)

	report(widget, "conditions: ["+condition("Ready", "False", time.Minute)+"]")
	e.awaitCondition(shown, "Progressing", `Widget "w"`, "may not read Gadget.private.example")
	report(widget, "conditions: ["+condition("Ready", "False", time.Hour)+"]")
	report(worker, "lastError: {description: S3CR3T}")
	got := e.awaitCondition(shown, "False", "Ready is False (Broken)", `Worker "nodes"`, "has failed", "may not read Gadget.private.example")
	if strings.Contains(got.Message, "S3CR3T") || strings.Contains(got.Message, "plain") {
		t.Errorf("it says too much: %s", got.Message)
	}
	e.awaitCondition(workloadsHealthy, "True")
	e.awaitAnnotation(e.managedResource(), "healthy")
	e.expectText(e.kubectl(1, "", "healthgate", "status", "mr/addon"), "Widget/w", "Not held")
	e.expectAdmitted(e.tryRollOut(payload("2")...))

	e.rollOut(payload("1", prometheus)...)
	e.awaitApplied()
	report(prometheus, "availableReplicas: 0, paused: false, replicas: 1, unavailableReplicas: 1, updatedReplicas: 1, conditions: ["+condition("Available", "False", time.Hour)+"]")
	e.awaitCondition(workloadsHealthy, "False", `Prometheus "p"`, "0 of 1 replica available")
	e.awaitCondition("ResourcesHealthy", "False", "Prometheus")
	e.expect(e.tryRollOut(payload("2", prometheus)...), "unhealthy-rollout", "")
	if repair := e.tryRollOut(payload("2", strings.Replace(prometheus, "replicas: 1", "replicas: 2", 1))...); repair.denial != "" {
		t.Errorf("the repair is denied: %s", repair.denial)
	}
}
