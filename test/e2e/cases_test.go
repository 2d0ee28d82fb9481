package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/test/sandbox"
)

// The cases that the command line is tested on get the same verdicts from the real API servers. No controller of
// Kubernetes or Gardener runs, so each state stays as it was loaded.
func TestAcceptanceCasesThroughTheAPIServers(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddGardenAPIs, (*sandbox.Sandbox).AddHealthgate)
	cases, err := acceptance.Load(filepath.Join(programs.Root, "testdata", "admission"))
	e.must(err)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) { e.in(t).replay(c) })
	}
}

func (e env) replay(c acceptance.Case) {
	state, update := e.readCase(c.State), e.readCase(c.Update)
	subject := update[len(update)-1]
	e.must(e.EnsureNamespace(e.Context(), subject.GetNamespace()))
	e.Cleanup(func() { e.remove(slices.Concat(state, update)) })

	e.must(e.SetPolicy(e.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff}))
	for _, obj := range slices.Concat(state, update[:len(update)-1]) {
		e.load(obj)
	}
	e.must(e.SetPolicy(e.Context(), v1alpha1.PolicySpec{}))

	stored := subject.DeepCopy()
	submit := func(opts ...client.UpdateOption) *outcome {
		return e.send(func(c client.Client) error {
			// healthgate adds its own conditions as soon as it is on.
			return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
				e.must(e.Client.Get(e.Context(), client.ObjectKeyFromObject(subject), stored))
				submitted := subject.DeepCopy()
				submitted.SetResourceVersion(stored.GetResourceVersion())
				submitted.SetDeletionTimestamp(stored.GetDeletionTimestamp())
				submitted.SetDeletionGracePeriodSeconds(stored.GetDeletionGracePeriodSeconds())
				return c.Update(e.Context(), submitted, opts...)
			})
		})
	}
	for _, o := range []*outcome{submit(client.DryRunAll), submit()} {
		got := acceptance.Outcome{Allowed: o.denial == "", Denied: o.denied(), Warned: o.warned(), Text: o.text()}
		for _, fault := range c.Faults(got) {
			e.Errorf("%s:\n%s", fault, o.text())
		}
	}
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// readCase moves a case's times so that its present is now.
func (e env) readCase(path string) []*unstructured.Unstructured {
	content, err := os.ReadFile(path)
	e.must(err)
	content = timestamp.ReplaceAllFunc(content, func(text []byte) []byte {
		at, err := time.Parse(time.RFC3339, string(text))
		e.must(err)
		return []byte(at.Add(time.Since(acceptance.Now)).Format(time.RFC3339))
	})
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(content), 1024); ; {
		obj := &unstructured.Unstructured{}
		if err := decoder.Decode(obj); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			e.Fatal(err)
		}
		objects = append(objects, obj)
	}
}

// requiredSpecs hold what the API servers demand, and the cases leave out because no rule reads it.
var requiredSpecs = map[string]string{
	"Seed": `{"provider": {"type": "demo", "region": "north"},
		"dns": {"provider": {"type": "demo", "credentialsRef": {"apiVersion": "v1", "kind": "Secret", "name": "dns", "namespace": "garden"}},
			"internal": {"type": "demo", "domain": "internal.example", "credentialsRef": {"apiVersion": "v1", "kind": "Secret", "name": "dns", "namespace": "garden"}}},
		"ingress": {"domain": "ingress.example", "controller": {"kind": "nginx"}},
		"networks": {"pods": "192.0.2.0/25", "services": "192.0.2.128/25"}}`,
	"ManagedSeed": `{"gardenlet": {"config": {"apiVersion": "gardenlet.config.gardener.cloud/v1alpha1", "kind": "GardenletConfiguration"}}}`,
}

// load stores an object with its status, and starts its deletion if the state has it so.
func (e env) load(obj *unstructured.Unstructured) {
	e.Helper()
	stored := obj.DeepCopy()
	if required, ok := requiredSpecs[obj.GetKind()]; ok {
		spec, _, _ := unstructured.NestedMap(stored.Object, "spec")
		e.must(json.Unmarshal([]byte(required), &spec))
		stored.Object["spec"] = spec
	}
	stored.SetDeletionTimestamp(nil)
	e.must(e.Client.Create(e.Context(), stored))
	if status, ok := obj.Object["status"]; ok {
		stored.Object["status"] = status
		e.must(e.Client.Status().Update(e.Context(), stored))
	}
	if obj.GetDeletionTimestamp() != nil {
		e.must(e.Client.Delete(e.Context(), stored))
	}
}

// remove makes room for the next case, which uses the same names.
func (e env) remove(objects []*unstructured.Unstructured) {
	ctx := context.WithoutCancel(e.Context())
	for _, obj := range objects {
		e.must(client.IgnoreNotFound(e.Client.Delete(ctx, obj.DeepCopy(), client.PropagationPolicy(metav1.DeletePropagationBackground))))
		e.must(client.IgnoreNotFound(e.Client.Patch(ctx, obj.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
	}
}
