package policy

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/controller/remediation"
	"github.com/healthgate/healthgate/internal/report"
	"github.com/healthgate/healthgate/managedresources"
)

func checkOf(name, target, apiVersion, kind string) v1alpha1.Check {
	return v1alpha1.Check{
		Name: name, ConditionType: "Ready", AttachTo: v1alpha1.Attachment{Kind: "ManagedResource"},
		Object: &v1alpha1.CheckedObject{Target: target, APIVersion: apiVersion, Kind: kind, Name: "a"},
	}
}

func expectChecks(t *testing.T, f *controllertest.Fixture, status metav1.ConditionStatus, reason, message string) {
	t.Helper()
	got := meta.FindStatusCondition(f.Policy().Status.Conditions, v1alpha1.ConditionChecksReadable)
	if got == nil || got.Status != status || got.Reason != reason || !strings.Contains(got.Message, message) {
		t.Errorf("want %s for the reason %s with %q, got %+v", status, reason, message, got)
	}
}

func TestACheckThatCannotRunShowsUntilItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			access live.Access
			silent bool
			asked  atomic.Int32
		)
		f := controllertest.New(t)
		r := &reconciler{Server: f.Server, remediation: remediation.NewStatus(f.Cache), accessTo: func(context.Context, managedresources.Ref) (live.Access, error) {
			if n := asked.Add(1); silent {
				return live.Access{}, fmt.Errorf("no answer from port %d", n)
			}
			return access, nil
		}}
		// settle leaves the next reconciliation to the reconciler's own timer.
		settle := func(when string) {
			t.Helper()
			for range 3 {
				result, err := r.Reconcile(t.Context(), reconcile.Request{})
				f.Must(err)
				before := asked.Load()
				if f.Reconcile(r); asked.Load() != before {
					t.Errorf("%s: an event makes it ask again", when)
				}
				time.Sleep(result.RequeueAfter)
			}
			f.ExpectWrites(when, 1)
		}

		f.SetPolicy(v1alpha1.PolicySpec{Checks: []v1alpha1.Check{checkOf("widget", "", "a.example/v1", "Widget")}})
		settle("without the CRD")
		expectChecks(t, f, metav1.ConditionFalse, "KindNotServed", `Check "widget" names the kind Widget of a.example/v1, which this cluster does not serve.`)

		access = live.Access{Resource: "widgets", Namespaced: true}
		settle("without the right")
		expectChecks(t, f, metav1.ConditionFalse, "Forbidden", `may not get in all namespaces. Add widgets to the chart's value readable, under "a.example".`)

		silent = true
		settle("without an answer")
		expectChecks(t, f, metav1.ConditionUnknown, "NoAnswer", `Check "widget"`)

		silent, access.Granted = false, true
		settle("with both")
		expectChecks(t, f, metav1.ConditionTrue, "Readable", "")

		f.SetPolicy(v1alpha1.PolicySpec{})
		settle("without checks")
		if got := meta.FindStatusCondition(f.Policy().Status.Conditions, v1alpha1.ConditionChecksReadable); got != nil {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOfAShootsKindsOnlyAnImpossibleOneShows(t *testing.T) {
	f := controllertest.New(t)
	servesNothing := func(context.Context, managedresources.Ref) (live.Access, error) { return live.Access{}, nil }
	r := &reconciler{Server: f.Server, remediation: remediation.NewStatus(f.Cache), accessTo: servesNothing}
	checks := []v1alpha1.Check{
		checkOf("custom", "shoot", "a.example/v1", "Widget"), checkOf("built-in", "shoot", "apps/v1", "Deployment"),
		checkOf("old", "shoot", "policy/v1beta1", "PodSecurityPolicy"),
	}
	f.SetPolicy(v1alpha1.PolicySpec{Checks: checks})
	f.Reconcile(r)
	expectChecks(t, f, metav1.ConditionTrue, "Readable", "")

	for i := range 12 {
		checks = append(checks, checkOf(fmt.Sprint("typo-", i), "shoot", "apps/v1", "DEPLOYMENT"))
	}
	f.SetPolicy(v1alpha1.PolicySpec{Checks: checks})
	f.Reconcile(r)
	expectChecks(t, f, metav1.ConditionFalse, "KindNotServed", `"typo-9" names the kind DEPLOYMENT of apps/v1, which Kubernetes does not have. Correct the name. And 2 more.`)
}

func TestTheStatusSaysWhereTheReportIs(t *testing.T) {
	f := controllertest.New(t)
	r := &reconciler{Server: f.Server, remediation: remediation.NewStatus(f.Cache), namespace: "extension-healthgate-x7k2p"}
	f.Report = report.NewInbox()
	if f.Reconcile(r); f.Policy().Status.ReportNamespace != r.namespace {
		t.Errorf("got %q", f.Policy().Status.ReportNamespace)
	}
	f.Report = nil
	if f.Reconcile(r); f.Policy().Status.ReportNamespace != "" {
		t.Errorf("without a role that judges: got %q", f.Policy().Status.ReportNamespace)
	}
}
