package e2e

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/validation"
	"github.com/healthgate/healthgate/test/sandbox"
)

// variantsOf yields a JSON value with one edit, for each place and each edit that keeps the type.
func variantsOf(value any, path string) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		var replacements []any
		switch value := value.(type) {
		case string:
			replacements = []any{"", "*", "other", "Not_Valid!", "a/b", "(", value + "/", value + "?a", strings.ToUpper(value)}
		case int64, float64:
			replacements = []any{int64(0), int64(-1), int64(31), int64(70000)}
		case bool:
			replacements = []any{!value}
		case []any:
			replacements = []any{[]any{}, slices.Concat(value, value)}
			for i, item := range value {
				for edit, variant := range variantsOf(item, fmt.Sprintf("%s[%d]", path, i)) {
					if !yield(edit, slices.Replace(slices.Clone(value), i, i+1, variant)) {
						return
					}
				}
			}
		case map[string]any:
			for key, content := range value {
				// Those say where the request goes.
				if slices.Contains([]string{".apiVersion", ".kind", ".metadata.namespace"}, path+"."+key) {
					continue
				}
				without := maps.Clone(value)
				if delete(without, key); key != "metadata" && !yield(path+"."+key+" is left out", without) {
					return
				}
				for edit, variant := range variantsOf(content, path+"."+key) {
					with := maps.Clone(value)
					if with[key] = variant; !yield(edit, with) {
						return
					}
				}
			}
		}
		for _, replacement := range replacements {
			if !yield(fmt.Sprintf("%s is %.40v", path, fmt.Sprint(replacement)), replacement) {
				return
			}
		}
	}
}

func TestReadingRefusesOnlyWhatTheAPIServerRefuses(t *testing.T) {
	e := withAPIsOnly.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.expectNoFaultInWhatIsInstalled()
	samples, err := files.Read([]string{"testdata/read.yaml"}, nil)
	e.must(err)
	var edits, refused, found int
	for _, sample := range samples {
		if errs := validation.Errors(t.Context(), sample.Unstructured, nil); len(errs) > 0 {
			t.Fatal(errs)
		}
		e.must(e.Client.Create(t.Context(), sample.DeepCopy(), client.DryRunAll))
		for edit, content := range variantsOf(sample.Object, "") {
			obj := &unstructured.Unstructured{Object: content.(map[string]any)}
			// The name is checked before any reading.
			if name := obj.GetName(); name == "" || strings.Contains(name, "/") {
				continue
			}
			errs, answer := validation.Errors(t.Context(), obj, nil), e.Client.Create(t.Context(), obj.DeepCopy(), client.DryRunAll)
			switch edits++; {
			case len(errs) > 0 && !apierrors.IsInvalid(answer):
				t.Errorf("%s, %s: reading finds %v, and the API server answers %v", obj.GetKind(), edit, errs, answer)
			case len(errs) > 0:
				refused, found = refused+1, found+1
			case answer != nil:
				refused++
				t.Logf("missed: %s, %s", obj.GetKind(), edit)
			}
		}
	}
	t.Logf("of %d edits the API server refuses %d, and reading finds %d of those", edits, refused, found)
	if refused < edits/4 || refused > edits*9/10 || found < refused*9/10 {
		t.Error("the edits must be a mix of harmful and harmless ones, and reading must find 90% of the harmful")
	}
}

// expectNoFaultInWhatIsInstalled reads the CRDs of Gardener, Cluster API and OpenShift, and Kubernetes' own roles.
func (e env) expectNoFaultInWhatIsInstalled() {
	for apiVersion, kinds := range map[string][]string{
		"apiextensions.k8s.io/v1":      {"CustomResourceDefinition"},
		"rbac.authorization.k8s.io/v1": {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
	} {
		for _, kind := range kinds {
			list := &unstructured.UnstructuredList{}
			list.SetAPIVersion(apiVersion)
			list.SetKind(kind + "List")
			if e.must(e.Client.List(e.Context(), list)); len(list.Items) == 0 {
				e.Errorf("there is no %s", kind)
			}
			for _, obj := range list.Items {
				if errs := validation.Errors(e.Context(), &obj, nil); len(errs) > 0 {
					e.Errorf("%s %s: %v", kind, obj.GetName(), errs)
				}
			}
		}
	}
}
