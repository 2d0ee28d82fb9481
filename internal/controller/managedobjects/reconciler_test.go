package managedobjects

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/remediation"
)

type lastReport struct{ err error }

func (r *lastReport) Report(_ string, err error) { r.err = err }

var managed = v1alpha1.Remediation{Managed: true}

func TestObjectsAreCreatedRestoredAndDeleted(t *testing.T) {
	f := controllertest.New(t)
	r := &reconciler{f.Server, &lastReport{}}
	expect := func(when string, spec v1alpha1.PolicySpec, writes int) {
		t.Helper()
		f.SetPolicy(spec)
		f.Reconcile(r)
		f.ExpectWrites(when, writes)
		f.Reconcile(r)
		f.ExpectWrites(when+", once more", 0)
	}
	expect("under the kill switch", v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff, Remediation: managed}, 0)
	expect("when they are asked for", v1alpha1.PolicySpec{Remediation: managed}, 2)

	wanted, stored := remediation.ManagedObjects()[0], remediation.ManagedObjects()[0]
	key := client.ObjectKeyFromObject(wanted)
	f.Must(f.API.Get(t.Context(), key, stored))
	stored.Object["spec"] = map[string]any{"maxUnhealthy": "100%"}
	stored.SetLabels(nil)
	f.Must(f.API.Update(t.Context(), stored))
	expect("after an edit", v1alpha1.PolicySpec{Remediation: managed}, 1)
	f.Must(f.API.Get(t.Context(), key, stored))
	if diff := cmp.Diff(wanted.Object["spec"], stored.Object["spec"]); diff != "" || stored.GetLabels()[managedByLabel] != managedByValue {
		t.Errorf("the edit is not undone: the labels are %v\n%s", stored.GetLabels(), diff)
	}

	expect("when they are no longer asked for", v1alpha1.PolicySpec{}, 2)
	if f.API.Get(t.Context(), key, stored) == nil {
		t.Error("the health check is still there")
	}
}

func TestSomeoneElsesObjectsAreLeftAlone(t *testing.T) {
	foreign := remediation.ManagedObjects()
	f, report := controllertest.New(t, foreign[0], foreign[1]), &lastReport{}
	r := &reconciler{f.Server, report}
	f.Reconcile(r)
	f.SetPolicy(v1alpha1.PolicySpec{Remediation: managed})
	if _, err := r.Reconcile(t.Context(), reconcile.Request{}); err == nil || !errors.Is(report.err, err) {
		t.Errorf("want the same error returned and reported, got %v and %v", err, report.err)
	}
	f.ExpectWrites("whether or not the policy asks for them", 0)
}
