package cached

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
)

// computed is all that the reconcilers derive from a state.
func computed(t *testing.T, file string, stripped bool) (refreshes []guard.Refresh, states []health.Status) {
	t.Helper()
	objects, err := files.Read([]string{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var typed []client.Object
	for i, obj := range objects {
		into, err := lookup.Scheme.New(obj.GroupVersionKind())
		if err != nil || obj.GetKind() == "Secret" || kinds.Unmarshal(obj.Unstructured, into) != nil {
			continue
		}
		if stripped {
			strip(into.(client.Object))
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(into)
		if err != nil {
			t.Fatal(err)
		}
		objects[i].Unstructured, typed = &unstructured.Unstructured{Object: content}, append(typed, into.(client.Object))
		states = append(states, health.Of(objects[i].Unstructured, acceptance.Now))
	}
	env := &guard.Env{Cluster: files.New(objects, "default", nil).Cluster(), Policy: policy.InForce(nil), Now: acceptance.Now}
	for _, obj := range typed {
		if kind := registry.Find(obj.GetObjectKind().GroupVersionKind().GroupKind()); kind != nil {
			refresh, err := kind.Refresh(t.Context(), env, obj)
			if err != nil {
				t.Fatal(err)
			}
			refreshes = append(refreshes, refresh)
		}
	}
	return refreshes, states
}

func TestStrippedObjectsGiveTheSameConditions(t *testing.T) {
	cases, err := filepath.Glob("../../../testdata/admission/*/state.yaml")
	if err != nil || len(cases) == 0 {
		t.Fatal("there are no cases", err)
	}
	for _, file := range append(cases, "../../../testdata/health/objects.yaml") {
		wantRefreshes, wantStates := computed(t, file, false)
		refreshes, states := computed(t, file, true)
		if diff := cmp.Diff(wantRefreshes, refreshes) + cmp.Diff(wantStates, states); diff != "" {
			t.Errorf("%s:\n%s", file, diff)
		}
	}
}
