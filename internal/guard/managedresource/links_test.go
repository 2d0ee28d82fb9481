package managedresource

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// api is the Deployment "api" with more fields in its spec, its pod and its container.
func api(spec, pod, container string) string { return workloadNamed("api", spec, pod, container) }

func workloadNamed(name, spec, pod, container string) string {
	return guardtest.Object("apps/v1 Deployment", name, fmt.Sprintf(
		"spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: 'api:1', %[4]s}], %[3]s}}, %[2]s}",
		name, spec, pod, container))
}

// from makes the documents the stored payload, and live.
func from(documents ...string) func(*scenario) {
	return func(r *scenario) {
		r.before, r.Live = documents, nil
		besides(documents...)(r)
	}
}

func to(documents ...string) func(*scenario) { return func(r *scenario) { r.after = documents } }

// besides adds live objects.
func besides(documents ...string) func(*scenario) {
	return func(r *scenario) {
		for _, document := range documents {
			if strings.Contains(document, "kind: Deployment") {
				document += "\nstatus: {replicas: 9, updatedReplicas: 9, availableReplicas: 9}"
			}
			r.Live = append(r.Live, document)
		}
	}
}

func unreadable(name string) func(*scenario) {
	return func(r *scenario) { r.Unreadable[name] = errors.New("refused") }
}

func inUnknownTarget(r *scenario) { r.old.Spec.Class, r.mr.Spec.Class = new("other"), new("other") }

// An everyday update must not pay for these rules with more than the one look at the quotas.
func TestANewImageReadsOnlyItsWorkloadAndTheQuotas(t *testing.T) {
	r := imageBump(t)
	rest := []string{
		guardtest.Object("v1 Service", "front", "spec: {selector: {app: api}}"), guardtest.Object("v1 ConfigMap", "own", "data: {a: b}"),
		guardtest.Object("policy/v1 PodDisruptionBudget", "budget", "spec: {selector: {matchLabels: {app: api}}, maxUnavailable: 1}"),
	}
	manifest := api("", "serviceAccountName: runner", "envFrom: [{configMapRef: {name: own}}, {secretRef: {name: foreign}}]")
	both(from(append(slices.Clone(rest), manifest)...), to(append(rest, strings.Replace(manifest, "api:1", "api:2", 1))...))(r)
	for _, name := range strings.Fields("front own budget runner foreign Service Deployment Pod PodDisruptionBudget LimitRange") {
		unreadable(name)(r)
	}
	guardtest.Expect(t, r.judge(), "")
}
