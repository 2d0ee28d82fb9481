package controllers

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/status"
)

// computed is all that the reconcilers derive from a state.
func computed(t *testing.T, file string, stripped bool) (reports []status.Report, states []health.Status) {
	t.Helper()
	objects, err := files.Read([]string{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var typed []runtime.Object
	for i, obj := range objects {
		into, err := lookup.Scheme.New(obj.GroupVersionKind())
		if err != nil || obj.GetKind() == "Secret" || kinds.Unmarshal(obj.Unstructured, into) != nil {
			continue
		}
		if stripped {
			_, _ = strip(into) // It never fails.
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(into)
		if err != nil {
			t.Fatal(err)
		}
		objects[i].Unstructured, typed = &unstructured.Unstructured{Object: content}, append(typed, into)
		states = append(states, health.Of(objects[i].Unstructured, acceptance.Now))
	}
	g := &gate.Gate{Cluster: files.New(objects, "default", nil).Cluster(), Policy: policy.InForce(nil), Now: acceptance.Now}
	for _, obj := range typed {
		switch obj := obj.(type) {
		case *resourcesv1alpha1.ManagedResource:
			reports = append(reports, status.OfManagedResource(t.Context(), g, obj))
		case *gardencorev1beta1.Shoot:
			reports = append(reports, status.OfShoot(t.Context(), g, obj))
		}
	}
	return reports, states
}

func TestStrippedObjectsGiveTheSameConditions(t *testing.T) {
	cases, err := filepath.Glob("../../testdata/admission/*/state.yaml")
	if err != nil || len(cases) == 0 {
		t.Fatal("there are no cases", err)
	}
	for _, file := range append(cases, "../../testdata/health/objects.yaml") {
		wantReports, wantStates := computed(t, file, false)
		reports, states := computed(t, file, true)
		if diff := cmp.Diff(wantReports, reports) + cmp.Diff(wantStates, states); diff != "" {
			t.Errorf("%s:\n%s", file, diff)
		}
	}
}

func TestResyncsAreSpreadEvenlyOverThePeriod(t *testing.T) {
	const period, objects = 30 * time.Second, 6000
	var perSecond [31]int
	for i := range objects {
		name := fmt.Sprint("shoot--a--", i, "/addon")
		after := untilTurn(name, period, acceptance.Now)
		if next := untilTurn(name, period, acceptance.Now.Add(after)); after <= 0 || after > period || next != period {
			t.Fatalf("the turns come after %s and %s", after, next)
		}
		perSecond[after/time.Second]++
	}
	if busiest := slices.Max(perSecond[:]); busiest > 2*objects/30 {
		t.Errorf("%d come in one second", busiest)
	}
}
