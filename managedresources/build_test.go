package managedresources

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
)

func build(name, text string, options Options) (*Bundle, error) {
	var manifests Manifests
	if err := manifests.AddRaw("file.yaml", []byte(text)); err != nil {
		return nil, err
	}
	return Build(types.NamespacedName{Namespace: "ns", Name: name}, manifests, options)
}

func TestTheSameObjectsGiveTheSameBundleInAnyForm(t *testing.T) {
	want, err := build("a", configMap("a", "data: {x: '1'}")+configMap("b", ""), Options{})
	if err != nil {
		t.Fatal(err)
	}
	var objects Manifests
	if err := objects.Add(scheme.Scheme,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "b"}},
		&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]string{"name": "a"}, "data": map[string]string{"x": "1"}}},
	); err != nil {
		t.Fatal(err)
	}
	fromObjects, objectsErr := Build(types.NamespacedName{Namespace: "ns", Name: "a"}, objects, Options{})
	fromList, listErr := build("a", "kind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}]\n"+configMap("a", "data:\n  x: \"1\" # one")+configMap("b", ""), Options{})
	if diff := cmp.Diff(want, fromObjects) + cmp.Diff(want, fromList); diff != "" {
		t.Error(diff, objectsErr, listErr)
	}
	if payload := decode(t, want.Secrets, DecodeOptions{}); len(payload.Objects) != 2 || len(payload.Defects) > 0 {
		t.Errorf("got %+v", payload)
	}
}

func TestSecretsGetValidNames(t *testing.T) {
	for name, options := range map[string]Options{"addon": {}, "managedresource-addon": {PrefixSecrets: true}} {
		if bundle, err := build("addon", configMap("a", ""), options); err != nil || !strings.HasPrefix(bundle.Secrets[0].Name, name+"-") {
			t.Errorf("got %+v, %v", bundle, err)
		}
	}
	bundle, err := build(strings.Repeat("a.", 126)+"a", configMap("a", ""), ForShoot(""))
	if err != nil || len(validation.IsDNS1123Subdomain(bundle.Secrets[0].Name)) > 0 {
		t.Errorf("got %+v, %v", bundle, err)
	}
}

func TestBadInputIsRefusedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		configMap("a", "") + "---\na: 1\n b: 2":                  "file.yaml: line 9: mapping values are not allowed",
		configMap("a", "") + "---\napiVersion: v1\nkind: Secret": "file.yaml: line 8: metadata.name is missing",
		configMap("a", "") + configMap("a", "data: {}"):          `two different copies of ConfigMap "default/a"`,
	} {
		if _, err := build("a", text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := build("a", "# nothing\n---\nkind: List\nitems: []", Options{}); !errors.Is(err, ErrEmpty) {
		t.Errorf("got %v", err)
	}
	if _, err := build("A_B", configMap("a", ""), Options{}); err == nil {
		t.Error("a bad name was taken")
	}
	if err := new(Manifests).Add(nil, &corev1.Secret{}); err == nil || !strings.Contains(err.Error(), "object 1 (*v1.Secret): apiVersion is missing") {
		t.Errorf("got %v", err)
	}
}
