package policy

import (
	"errors"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/controller/remediation"
)

func expectReason(t *testing.T, f *controllertest.Fixture, conditionType, want string) {
	t.Helper()
	if got := meta.FindStatusCondition(f.Policy().Status.Conditions, conditionType); got == nil || got.Reason != want {
		t.Errorf("want %s for the reason %s, got %+v", conditionType, want, got)
	}
}

func TestThePolicyIsCreatedAndItsLastValidSpecKept(t *testing.T) {
	f := controllertest.New(t)
	r := &reconciler{Server: f.Server, remediation: remediation.NewStatus(f.Cache)}
	f.Must(f.API.Delete(t.Context(), f.Policy()))
	f.Reconcile(r)
	f.ExpectWrites("without a policy", 1)

	f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn})
	f.Reconcile(r)
	f.ExpectWrites("with a new spec", 1)
	expectReason(t, f, v1alpha1.ConditionValid, "Compiled")
	expectReason(t, f, v1alpha1.ConditionDryRunsAvailable, "NotGranted")
	f.Reconcile(r)
	f.ExpectWrites("at rest", 0)

	f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	f.Reconcile(r)
	f.ExpectWrites("under the kill switch", 0)

	f.SetPolicy(v1alpha1.PolicySpec{Mode: "mistyped"})
	f.Reconcile(r)
	expectReason(t, f, v1alpha1.ConditionValid, "DoesNotCompile")
	if last := f.Policy().Status.LastValid; last == nil || last.Mode != v1alpha1.ModeWarn {
		t.Errorf("the last valid spec is %+v", last)
	}
}

func TestPausesAndProblemsAreListed(t *testing.T) {
	check := controllertest.HealthCheck("a", &v1alpha1.Pause{Upgrade: "4.20", Since: metav1.Now()})
	f, apis := controllertest.New(t, check), &controller.APIs{}
	status := remediation.NewStatus(f.Cache)
	remediation.Add(f.Manager(), f.Server, apis, status)
	f.Discover(apis, controllertest.HealthChecks)
	r := &reconciler{Server: f.Server, remediation: status}

	f.Reconcile(r)
	f.Reconcile(r)
	f.ExpectWrites("after two rounds", 1)
	expectReason(t, f, v1alpha1.ConditionRemediationProgressing, "Upgrading")
	if paused := f.Policy().Status.Paused; len(paused) != 1 || paused[0].Until.Sub(paused[0].Since.Time) != 6*time.Hour {
		t.Errorf("want one pause that ends after maxPause, got %+v", paused)
	}

	var worker sync.WaitGroup
	worker.Go(func() { status.Report("openshift/a", errors.New("it is forbidden")) })
	f.Reconcile(r)
	worker.Wait()
	f.Reconcile(r)
	expectReason(t, f, v1alpha1.ConditionRemediationDegraded, "Error")

	status.Report("openshift/a", nil)
	f.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	f.Must(f.API.Delete(t.Context(), check))
	f.Reconcile(r)
	expectReason(t, f, v1alpha1.ConditionRemediationAvailable, "Disabled")
	if stored := f.Policy().Status; len(stored.Paused) > 0 || stored.LastValid.Mode == v1alpha1.ModeOff {
		t.Errorf("under the kill switch the status is %+v", stored)
	}
}
