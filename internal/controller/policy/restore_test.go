package policy

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/controller/remediation"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

var badRelease = guardtest.BadRelease(v1alpha1.ReleaseID{Image: "a"})

// withABadRelease returns a reconciler that has seen the specs in turn, and a Bad release on record.
func withABadRelease(t *testing.T, specs ...v1alpha1.PolicySpec) (*controllertest.Fixture, *reconciler) {
	f := controllertest.New(t)
	r := &reconciler{Server: f.Server, remediation: remediation.NewStatus(f.Cache)}
	stored := f.Policy()
	stored.Labels = map[string]string{"team": "a"}
	f.Must(f.API.Update(t.Context(), stored))
	stored.Status.Releases = badRelease
	f.Must(f.API.Status().Update(t.Context(), stored))
	for _, spec := range specs {
		f.SetPolicy(spec)
		f.Reconcile(r)
	}
	return f, r
}

func expectInForce(t *testing.T, f *controllertest.Fixture, when string, mode v1alpha1.Mode) {
	t.Helper()
	current, err := f.Policies.Current(t.Context())
	f.Must(err)
	if diff := cmp.Diff(badRelease, current.Records); current.Mode != mode || diff != "" {
		t.Errorf("%s the mode is %q:\n%s", when, current.Mode, diff)
	}
}

func TestADeletedPolicyStaysInForceAndIsRestoredAfterAMinute(t *testing.T) {
	for want, specs := range map[v1alpha1.Mode][]v1alpha1.PolicySpec{
		v1alpha1.ModeWarn:  {{Mode: v1alpha1.ModeWarn}},
		v1alpha1.ModeOff:   {{Mode: v1alpha1.ModeWarn}, {Mode: v1alpha1.ModeOff}},
		v1alpha1.ModeAudit: {{Mode: v1alpha1.ModeAudit}, {Mode: "mistyped"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			f, r := withABadRelease(t, specs...)
			f.Must(f.API.Delete(t.Context(), f.Policy()))
			f.Reconcile(r)
			time.Sleep(59 * time.Second)
			f.Reconcile(r)
			f.ExpectEvents("PolicyDeleted", 1)
			expectInForce(t, f, "while it is missing", want)

			time.Sleep(time.Second)
			f.Reconcile(r)
			f.ExpectEvents("PolicyRestored", 1)
			expectInForce(t, f, "before it has a status", want)
			f.Reconcile(r)
			if restored := f.Policy(); restored.Spec.Mode != want || restored.Labels["team"] != "a" || want != v1alpha1.ModeOff && len(restored.Status.Releases) != 1 {
				t.Errorf("want the mode %q, got %+v", want, restored)
			}
		})
	}
}

func TestANewPolicyTakesOverTheEvidenceAndGetsAMinuteOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, r := withABadRelease(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn})
		f.Must(f.API.Delete(t.Context(), f.Policy()))
		f.Reconcile(r)
		f.Must(f.API.Create(t.Context(), &v1alpha1.HealthGatePolicy{
			ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName, UID: "next"}, Spec: v1alpha1.PolicySpec{Mode: v1alpha1.ModeAudit},
		}))
		expectInForce(t, f, "before it has a status", v1alpha1.ModeAudit)
		f.Reconcile(r)
		if diff := cmp.Diff(badRelease, f.Policy().Status.Releases); diff != "" {
			t.Error(diff)
		}

		time.Sleep(time.Hour)
		f.Must(f.API.Delete(t.Context(), f.Policy()))
		f.Reconcile(r)
		f.ExpectEvents("PolicyDeleted", 2)
	})
}

func TestTheSummaryInADeletedPolicyHoldsNothing(t *testing.T) {
	f := controllertest.New(t)
	stored := f.Policy()
	stored.Status.Releases = []v1alpha1.ReleaseRecord{{Name: "a", Verdict: v1alpha1.ReleaseBad, ReleaseFindings: v1alpha1.ReleaseFindings{Counts: &v1alpha1.ReleaseCounts{}}}}
	f.Must(f.API.Status().Update(t.Context(), stored))
	for _, want := range []int{1, 0} {
		if current, err := f.Policies.Current(t.Context()); err != nil || len(current.Records) != want {
			t.Fatalf("want %d records, got %+v: %v", want, current, err)
		}
		f.Must(client.IgnoreNotFound(f.API.Delete(t.Context(), stored)))
	}
}
