package resourcemanager

import (
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// The expectations in this package follow pkg/resourcemanager/controller/managedresource of Gardener v1.155.2.

const managedBy = "resources.gardener.cloud/managed-by"

var apiVersions = map[string]string{
	"ConfigMap": "v1", "Secret": "v1", "Service": "v1", "ServiceAccount": "v1", "Widget": "example.com/v1",
	"DaemonSet": "apps/v1", "Deployment": "apps/v1", "StatefulSet": "apps/v1", "CronJob": "batch/v1", "Job": "batch/v1",
}

type spec = resourcesv1alpha1.ManagedResourceSpec

func parse(t *testing.T, text string) (value any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// object returns an object with the fields given in YAML's flow style, or nil if there are none.
func object(t *testing.T, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	if fields == "" {
		return nil
	}
	obj := &unstructured.Unstructured{Object: parse(t, "{"+fields+"}").(map[string]any)}
	obj.SetAPIVersion(apiVersions[kind])
	obj.SetKind(kind)
	obj.SetName("a")
	return obj
}

// checkRequest compares one field of the request with want, which is YAML. The inputs must stay as they are.
func checkRequest(t *testing.T, apply Apply, path []string, want string) {
	t.Helper()
	manifest, live := apply.Manifest.DeepCopy(), apply.Live.DeepCopy()
	sent, typeErr := apply.Request()
	if typeErr != nil {
		t.Fatalf("got %+v", typeErr)
	}
	value, _, err := unstructured.NestedFieldNoCopy(sent.Object, path...)
	if err != nil {
		t.Fatal(err)
	}
	got, err := yaml.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(parse(t, want), parse(t, string(got))); diff != "" {
		t.Errorf("%v:\n%s", path, diff)
	}
	if diff := cmp.Diff(manifest, apply.Manifest) + cmp.Diff(live, apply.Live); diff != "" {
		t.Errorf("the input was changed:\n%s", diff)
	}
}

func TestRequestMergesMetadata(t *testing.T) {
	const (
		live     = "{dropped: old, edited: theirs, foreign: theirs, updated: old}"
		manifest = "{updated: new}"
		merged   = "edited: theirs, foreign: theirs, updated: new"
		ours     = managedBy + ": gardener"
	)
	lastApplied := map[string]string{"dropped": "old", "edited": "old", "updated": "old"}
	for name, c := range map[string]struct {
		spec                        spec
		field, live, manifest, want string
	}{
		"labels":                  {spec{}, "labels", live, manifest, "{" + merged + ", " + ours + "}"},
		"forced labels":           {spec{ForceOverwriteLabels: new(true)}, "labels", live, manifest, "{updated: new, " + ours + "}"},
		"annotations":             {spec{ForceOverwriteLabels: new(true)}, "annotations", live, manifest, "{" + merged + "}"},
		"forced annotations":      {spec{ForceOverwriteAnnotations: new(true)}, "annotations", live, manifest, manifest},
		"stale references":        {spec{}, "annotations", "{reference.resources.gardener.cloud/secret-1: s}", manifest, manifest},
		"labels that are no text": {spec{}, "labels", "{}", "{a: b, version: 1}", "{" + ours + "}"},
		"another manager's label": {spec{}, "labels", "{" + managedBy + ": operator}", "{}", "{" + managedBy + ": operator}"},
		"finalizers":              {spec{}, "finalizers", "[live]", "[manifest]", "[live]"},
		"resourceVersion":         {spec{}, "resourceVersion", "'7'", "'1'", "'7'"},
		"owners":                  {spec{}, "ownerReferences", "[{name: live}]", "null", "null"},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(value string) *unstructured.Unstructured {
				return object(t, "ConfigMap", "metadata: {"+c.field+": "+value+"}")
			}
			apply := Apply{Spec: &c.spec, Live: with(c.live), Manifest: with(c.manifest), Labels: lastApplied, Annotations: lastApplied}
			checkRequest(t, apply, []string{"metadata", c.field}, c.want)
		})
	}
}

func TestRequestInjectsLabels(t *testing.T) {
	const (
		own      = "{metadata: {labels: {app: a, team: own}}}"
		injected = "team: injected, " + managedBy + ": gardener"
		template = "{metadata: {labels: {app: a, " + injected + "}}}"
	)
	apply := Apply{
		Spec:     &spec{InjectLabels: map[string]string{"team": "injected", managedBy: "overruled"}},
		Manifest: object(t, "Widget", "metadata: {labels: {team: own}}, spec: {template: "+own+", volumeClaimTemplates: ["+own+", {}], jobTemplate: "+own+"}"),
	}
	checkRequest(t, apply, []string{"metadata", "labels"}, "{"+injected+"}")
	checkRequest(t, apply, []string{"spec"},
		"{template: "+template+", volumeClaimTemplates: ["+template+", {metadata: {labels: {"+injected+"}}}], jobTemplate: "+own+"}")
}

func TestRequestFindsValuesOfTheWrongType(t *testing.T) {
	for _, c := range []struct{ kind, manifest, wantField string }{
		{"Deployment", "spec: {replicas: two}", "spec.replicas"},
		{"Deployment", "spec: {template: {spec: {containers: [{name: a}, {env: [{value: 1}]}]}}}", "spec.template.spec.containers[1].env[0].value"},
		{"ConfigMap", "data: {a: b, port: 80}", "data.port"},
		{"Secret", "data: {a: not-base64}", "data.a"},
		{"Widget", "spec: text", "spec"},
		{"Widget", "spec: {template: text}", "spec.template"},
		{"Widget", "spec: {template: {metadata: {labels: {a: 1}}}}", "spec.template.metadata.labels"},
		{"Widget", "spec: {volumeClaimTemplates: {}}", "spec.volumeClaimTemplates"},
		{"Widget", "spec: {volumeClaimTemplates: [{}, text]}", "spec.volumeClaimTemplates[1]"},
	} {
		manifest, want := object(t, c.kind, c.manifest), &TypeError{Field: c.wantField}
		_, created := Apply{Spec: &spec{}, Manifest: manifest}.Request()
		if checked := CheckTypes(&spec{}, manifest); !cmp.Equal(created, want) || !cmp.Equal(checked, want) {
			t.Errorf("%s: Request gave %+v and CheckTypes %+v, want %+v", c.manifest, created, checked, want)
		}
	}
}

func TestCheckTypesPassesMetadataThatOnlyACreationSends(t *testing.T) {
	manifest := object(t, "ConfigMap", "metadata: {finalizers: text}")
	_, created := Apply{Spec: &spec{}, Manifest: manifest}.Request()
	if checked := CheckTypes(&spec{}, manifest); checked != nil || !cmp.Equal(created, &TypeError{Field: "metadata.finalizers"}) {
		t.Errorf("Request gave %+v and CheckTypes %+v", created, checked)
	}
}
