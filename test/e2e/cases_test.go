package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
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
	e := withAPIsOnly.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	cases, err := acceptance.Load(filepath.Join(programs.Root, "testdata", "admission"))
	e.must(err)
	// A state can be loaded only under the kill switch, which is slow to toggle. So many are loaded at a time.
	for len(cases) > 0 {
		var batch []readyCase
		batch, cases = e.nextBatch(cases)
		e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff}))
		for _, c := range batch {
			e.must(e.EnsureNamespace(t.Context(), c.subject.GetNamespace()))
			for _, obj := range c.given {
				e.load(obj)
			}
		}
		e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{}))
		for _, c := range batch {
			t.Run(c.Name, func(t *testing.T) { env{T: t, Sandbox: e.Sandbox}.replay(c.Case, c.subject) })
			e.remove(c.given)
		}
	}
}

// readyCase is a case with its files read.
type readyCase struct {
	acceptance.Case
	// given is the state, and the Secrets that are written with the update.
	given   []*unstructured.Unstructured
	subject *unstructured.Unstructured
}

// nextBatch picks cases that have no object in common.
func (e env) nextBatch(cases []acceptance.Case) (batch []readyCase, rest []acceptance.Case) {
	taken := sets.New[string]()
	for _, c := range cases {
		objects := e.readCase(c)
		var keys []string
		for _, obj := range objects {
			keys = append(keys, path.Join(obj.GetKind(), obj.GetNamespace(), obj.GetName()))
		}
		if taken.HasAny(keys...) {
			rest = append(rest, c)
			continue
		}
		taken.Insert(keys...)
		// If the update edits a Secret of the state, that is its write, and the ManagedResource after it is unchanged.
		if edited := len(keys) - 2; slices.Index(keys, keys[edited]) < edited && objects[edited].GetKind() == "Secret" {
			objects = objects[:edited+1]
		}
		batch = append(batch, readyCase{c, objects[:len(objects)-1], objects[len(objects)-1]})
	}
	return batch, rest
}

func (e env) replay(c acceptance.Case, subject *unstructured.Unstructured) {
	if subject.GetKind() == "Secret" {
		e.awaitSecretGuarded(client.ObjectKeyFromObject(subject), true)
	}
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

// readCase returns the objects of the state and then of the update. It moves their times so that the case's present is
// now, and gives the case a namespace of its own unless the usual one may be named in an encoded payload.
func (e env) readCase(c acceptance.Case) []*unstructured.Unstructured {
	content := slices.Concat(e.read(c.State), []byte("---\n"), e.read(c.Update))
	if !bytes.Contains(content, []byte("\ndata:")) {
		content = bytes.ReplaceAll(content, []byte("shoot--demo--a"), []byte("shoot--demo--"+c.Name))
	}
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
	if obj.GetKind() == "Pod" {
		// No controller runs that would make it.
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: "default"}}
		e.must(client.IgnoreAlreadyExists(e.Client.Create(e.Context(), account)))
	}
	stored.SetDeletionTimestamp(nil)
	if obj.GetKind() == "Namespace" {
		// It has been made for the subject.
		e.must(e.Client.Patch(e.Context(), stored, client.Merge))
		return
	}
	e.must(e.Client.Create(e.Context(), stored))
	if status, ok := obj.Object["status"]; ok {
		// The API server itself writes the status of a CRD.
		e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			e.must(e.Client.Get(e.Context(), client.ObjectKeyFromObject(stored), stored))
			stored.Object["status"] = status
			return e.Client.Status().Update(e.Context(), stored)
		}))
	}
	if obj.GetDeletionTimestamp() != nil {
		e.must(e.Client.Delete(e.Context(), stored))
	}
}

// remove makes room for later cases, which may use the same names.
func (e env) remove(objects []*unstructured.Unstructured) {
	ctx := e.Context()
	for _, obj := range objects {
		e.must(client.IgnoreNotFound(e.Client.Delete(ctx, obj.DeepCopy(), client.PropagationPolicy(metav1.DeletePropagationBackground))))
		e.must(client.IgnoreNotFound(e.Client.Patch(ctx, obj.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))))
	}
}
