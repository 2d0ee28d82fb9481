package managedresource

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// neighbour adds the ManagedResource "central" of the class "seed", and its payload.
func neighbour(metadata, status, document string) func(*scenario) {
	return besides(
		guardtest.Object("resources.gardener.cloud/v1alpha1 ManagedResource", "central, generation: 2, "+metadata,
			"spec: {class: seed, secretRefs: [{name: central-payload}]}\nstatus: {"+status+"}"),
		guardtest.Object("v1 Secret", "central-payload", fmt.Sprintf("data: {data.yaml: %s}", base64.StdEncoding.EncodeToString([]byte(document)))))
}

func replacingInLive(old, replacement string) func(*scenario) {
	return func(r *scenario) {
		for i := range r.Live {
			r.Live[i] = strings.Replace(r.Live[i], old, replacement, 1)
		}
	}
}

func TestAnObjectThatANeighbourIsAboutToCreateIsNotMissing(t *testing.T) {
	const (
		missing = `warn reference-broken: ConfigMap "settings", which is neither in the payload nor in the target`
		pending = "observedGeneration: 1, conditions: [{type: ResourcesApplied, status: 'True'}]"
		applied = "observedGeneration: 2, conditions: [{type: ResourcesApplied, status: 'True'}]"
		failing = "observedGeneration: 2, conditions: [{type: ResourcesApplied, status: 'False', reason: ApplyFailed}]"
		listed  = ", resources: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: settings}]"
	)
	settings, other := guardtest.Object("v1 ConfigMap", "settings", ""), guardtest.Object("v1 ConfigMap", "other", "")
	needing := func(t *testing.T) *scenario {
		t.Helper()
		r := imageBump(t)
		both(from(api("", "", "")), to(api("", "", "envFrom: [{configMapRef: {name: settings}}]")))(r)
		return r
	}
	judgeVariants(t, needing, []variant{
		{"no neighbour", both(), missing},
		{"a new neighbour", neighbour("", "", settings), ""},
		{"an updated neighbour", neighbour("", pending, settings), ""},
		{"one that has just been applied", neighbour("", applied+listed, settings), ""},
		{"one that brings something else", neighbour("", pending, other), missing},
		{"one that is about to drop it", neighbour("", pending+listed, other), missing},
		{"one that only releases it", neighbour("", pending, annotated(settings, "mode: Ignore")), missing},
		{"one that cannot be applied", neighbour("", failing, settings), missing},
		{"one that is ignored", neighbour("annotations: {resources.gardener.cloud/ignore: 'true'}", pending, settings), missing},
		{"one that is being deleted", neighbour("deletionTimestamp: '2026-03-01T11:00:00Z'", pending, settings), missing},
		{"one for another cluster", both(neighbour("", pending, settings), replacingInLive("class: seed, ", "")), missing},
		{"one that lacks a Secret", both(neighbour("", pending, settings), replacingInLive("secretRefs: [", "secretRefs: [{name: later}, ")), missing},
		{"one whose payload cannot be read", both(neighbour("", pending, settings), unreadable("central-payload")), missing},
	})
}

func TestANamespaceThatANeighbourIsAboutToCreateIsNotMissing(t *testing.T) {
	const missing = "warn object-invalid: names a namespace that does not exist"
	homeless := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.after = []string{guardtest.Object("v1 ConfigMap", "settings, namespace: monitoring", "")}
		r.DryRun = func(*unstructured.Unstructured, bool) error {
			return apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "monitoring")
		}
		return r
	}
	judgeVariants(t, homeless, []variant{
		{"no neighbour", both(), missing},
		{"a new neighbour", neighbour("", "", guardtest.Object("v1 Namespace", "monitoring", "")), ""},
		{"one that brings another namespace", neighbour("", "", guardtest.Object("v1 Namespace", "logging", "")), missing},
	})
}
