package files

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const state = `kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, uid: replaced}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: other, uid: other-a}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: home, uid: home-a}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: b, uid: home-b}}
- {apiVersion: v1, kind: Secret, metadata: {name: a}, data: {kept: b2xk, both: b2xk}, stringData: {both: new, added: new}}
- {apiVersion: v1, kind: Node, metadata: {name: a, namespace: stray, uid: node}}
- {apiVersion: extensions.gardener.cloud/v1alpha1, kind: Cluster, metadata: {name: a, uid: cluster}}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, uid: widget}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec: {group: example.com, names: {kind: Widget}, scope: Cluster}
`

func snapshotOf(t *testing.T, text string, below client.Reader) *Snapshot {
	t.Helper()
	objects, err := readText(text)
	if err != nil {
		t.Fatal(err)
	}
	return New(objects, "home", below)
}

func TestSnapshotGet(t *testing.T) {
	alone := snapshotOf(t, state, nil)
	layered := snapshotOf(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, uid: above}}", alone)
	for name, c := range map[string]struct {
		from                              *Snapshot
		apiVersion, kind, namespace, name string
		wantUID                           string // Empty for NotFound.
	}{
		"the later of two":           {alone, "v1", "ConfigMap", "home", "a", "home-a"},
		"its own namespace":          {alone, "v1", "ConfigMap", "other", "a", "other-a"},
		"the default namespace":      {alone, "v1", "ConfigMap", "home", "b", "home-b"},
		"the wrong namespace":        {alone, "v1", "ConfigMap", "other", "b", ""},
		"the wrong group":            {alone, "example.com/v1", "ConfigMap", "home", "a", ""},
		"cluster-scoped, built in":   {alone, "v1", "Node", "any", "a", "node"},
		"cluster-scoped, Gardener's": {alone, "extensions.gardener.cloud/v1alpha1", "Cluster", "", "a", "cluster"},
		"cluster-scoped by a CRD":    {alone, "example.com/v1", "Widget", "", "a", "widget"},
		"files come first":           {layered, "v1", "ConfigMap", "home", "a", "above"},
		"then the reader below":      {layered, "v1", "ConfigMap", "home", "b", "home-b"},
	} {
		obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": c.apiVersion, "kind": c.kind}}
		err := c.from.Get(t.Context(), client.ObjectKey{Namespace: c.namespace, Name: c.name}, obj)
		if string(obj.GetUID()) != c.wantUID || apierrors.IsNotFound(err) != (c.wantUID == "") {
			t.Errorf("%s: got %q, %v; want %q", name, obj.GetUID(), err, c.wantUID)
		}
	}
}

func TestSnapshotFoldsStringDataIntoData(t *testing.T) {
	var secret corev1.Secret
	err := snapshotOf(t, state, nil).Get(t.Context(), client.ObjectKey{Namespace: "home", Name: "a"}, &secret)
	want := map[string][]byte{"kept": []byte("old"), "both": []byte("new"), "added": []byte("new")}
	if diff := cmp.Diff(want, secret.Data); err != nil || diff != "" || secret.StringData != nil {
		t.Errorf("%v, stringData %v\n%s", err, secret.StringData, diff)
	}
}

func TestSnapshotList(t *testing.T) {
	alone := snapshotOf(t, state, nil)
	for name, c := range map[string]struct {
		from      *Snapshot
		namespace string
		wantUIDs  []string
	}{
		"all namespaces":         {alone, "", []string{"other-a", "home-a", "home-b"}},
		"one namespace":          {alone, "home", []string{"home-a", "home-b"}},
		"an empty namespace":     {alone, "empty", nil},
		"the reader below alone": {snapshotOf(t, configMap("c"), alone), "home", []string{"home-a", "home-b"}},
	} {
		var list corev1.ConfigMapList
		err := c.from.List(t.Context(), &list, client.InNamespace(c.namespace))
		var got []string
		for _, item := range list.Items {
			got = append(got, string(item.UID))
		}
		if diff := cmp.Diff(c.wantUIDs, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
