package managedresource

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

var errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right"))

func acceptingDryRuns(r *scenario) {
	r.DryRun = func(*unstructured.Unstructured, bool) error { return nil }
}

func TestTheChartMayReadEveryKindWithWellKnownImmutableFields(t *testing.T) {
	var values struct {
		Readable map[string][]string
		DryRuns  struct{ Resources map[string][]string }
	}
	content, err := os.ReadFile("../../../manifests/chart/values.yaml")
	if err := errors.Join(err, yaml.Unmarshal(content, &values)); err != nil {
		t.Fatal(err)
	}
	for kind := range wellKnownImmutable {
		resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
		if !slices.Contains(slices.Concat(values.Readable[kind.Group], values.DryRuns.Resources[kind.Group]), resource.Resource) {
			t.Errorf("it may not read %s", kind)
		}
	}
}

func TestWhatStaysUncheckedIsCountedAndIsNoFinding(t *testing.T) {
	for _, v := range []variant{
		{"all is checked", acceptingDryRuns, "[]"},
		{"no dry runs", adding(deployment("new", "1")), "[{apps Deployment no-dry-run 2}]"},
		{"nothing changes", editing("api:2", "api:1"), "[]"},
		{"no right to read", both(adding(guardtest.Object("v1 LimitRange", "range", "")), func(r *scenario) { r.Unreadable["range"] = errForbidden }),
			"[{apps Deployment no-dry-run 1} { LimitRange no-dry-run 1} { LimitRange not-readable 1}]"},
		{"an unknown target", both(adding(guardtest.Object("a.example/v1 Widget", "w", "")), func(r *scenario) { r.old.Spec.Class, r.mr.Spec.Class = new("other"), new("other") }),
			"[{apps Deployment no-target 1} {a.example Widget no-target 1}]"},
	} {
		r := imageBump(t)
		v.edit(r)
		review := Kind.Review(r.withSecrets(), r.old, r.mr)
		if clean, got := review.IsClean(t.Context()), fmt.Sprint(review.Gaps(t.Context())); !clean || got != v.want {
			t.Errorf("%s: clean: %t, with the gaps %s", v.name, clean, got)
		}
		if got := fmt.Sprint(review.Judge(t.Context()).Gaps); got != v.want {
			t.Errorf("%s: the verdict has the gaps %s", v.name, got)
		}
	}
}
