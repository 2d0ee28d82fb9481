package helm

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/managedresources"
)

func chartIn(t *testing.T, files map[string]string) string {
	t.Helper()
	content := fstest.MapFS{"Chart.yaml": {Data: []byte("apiVersion: v2\nname: demo\nversion: 0.1.0\n")}}
	for name, text := range files {
		content[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, content); err != nil {
		t.Fatal(err)
	}
	return dir
}

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "

func TestValuesAndImagesOverruleTheChartsAndTestsStayOut(t *testing.T) {
	values := map[string]any{"a": "given", "images": map[string]any{"one": "given", "two": "given"}}
	manifests, err := Render(t.Context(), Release{
		Name: "r", Namespace: "ns", Values: values, Images: map[string]string{"one": "image"},
		Chart: chartIn(t, map[string]string{
			"values.yaml":            "a: own\nb: own",
			"crds/crd.yaml":          "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: crd}",
			"templates/NOTES.txt":    "not: [yaml",
			"templates/_helpers.tpl": `{{ define "name" }}{{ .Release.Name }}-{{ .Release.Namespace }}{{ end }}`,
			"templates/cleanup.yaml": configMap + "cleanup\n  annotations: {helm.sh/hook: 'pre-delete,post-rollback'}",
			"templates/test.yaml":    configMap + "test\n  annotations: {helm.sh/hook: test}",
			"templates/a.yaml":       configMap + `{{ include "name" . }}-{{ .Values.a }}-{{ .Values.b }}-{{ .Values.images.one }}-{{ .Values.images.two }}`,
		}),
	})
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := managedresources.Build(types.NamespacedName{Namespace: "a", Name: "a"}, manifests, managedresources.Options{})
	if err != nil {
		t.Fatal(err)
	}
	payload, err := managedresources.Decode(t.Context(), bundle.Secrets, managedresources.DecodeOptions{})
	if err != nil || len(payload.Objects) != 2 || payload.Objects[0].GetName() != "r-ns-given-own-image-given" || payload.Objects[1].GetName() != "crd" {
		t.Errorf("got %v, %v", payload.Objects, err)
	}
	if strings.Contains(fmt.Sprint(values), "one:image") {
		t.Error("the caller's values were changed")
	}
}

func TestAChartSeesTheGivenVersionAndAPIs(t *testing.T) {
	release := Release{HelmSemantics: true, APIVersions: []string{"a.example/v1"}, Chart: chartIn(t, map[string]string{
		"Chart.yaml":       "apiVersion: v2\nname: demo\nversion: 0.1.0\nkubeVersion: '>=1.35.0'",
		"templates/a.yaml": `{{ fail (printf "%s %s" .Capabilities.KubeVersion.Minor .Capabilities.APIVersions) }}`,
	})}
	for version, want := range map[string]string{"1.34.1": `its kubeVersion is ">=1.35.0"`, "1.35.0": "35 [a.example/v1]"} {
		release.KubeVersion = version
		if _, err := Render(t.Context(), release); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestHooksAreOrdinaryObjectsUnlessHelmSemanticsIsSet(t *testing.T) {
	const (
		job = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  annotations:\n    helm.sh/hook: post-install\n  name: a\nspec:\n  ttlSecondsAfterFinished: 0\n"
		odd = "apiVersion: v1\nkind: Secret\nmetadata:\n  annotations:\n    helm.sh/hook: crd-install\n    helm.sh/resource-policy: keep\n  name: b\n"
	)
	release := Release{KubeVersion: "1.34.0", Chart: chartIn(t, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: demo\nversion: 0.1.0\nkubeVersion: '>=1.35.0'", "templates/a.yaml": job + "---\n" + odd,
	})}
	var want managedresources.Manifests
	if err := want.AddRaw("want", []byte(job+"---\n"+odd)); err != nil {
		t.Fatal(err)
	}
	if got, err := Render(t.Context(), release); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	release.HelmSemantics, release.KubeVersion = true, "1.35.0"
	if got, err := Render(t.Context(), release); err != nil || !strings.Contains(fmt.Sprint(got), "name: a-1-") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAChartThatDoesNotParseNamesFileAndLine(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"demo/templates/a.yaml:2":                    {"templates/a.yaml": "a: 1\n{{ if }}"},
		"demo/templates/a.yaml as rendered: line 5:": {"templates/a.yaml": configMap + "a\n   b: c"},
		"values.yaml":                       {"values.yaml": "a: ["},
		`dependency "db" is not in charts/`: {"Chart.yaml": "apiVersion: v2\nname: demo\nversion: 0.1.0\ndependencies: [{name: db, version: 1.0.0}]"},
	} {
		if _, err := Render(t.Context(), Release{Chart: chartIn(t, files)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
