//go:build long

package e2e

import (
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

func TestRevertsAfterALongFailureWaitForNoBackoff(t *testing.T) {
	own := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	own.must(own.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn}))
	var all []env
	for range 6 {
		e := own.in(t)
		e.ship(e.versioned("good")...)
		all = append(all, e)
	}
	for _, e := range all {
		e.rollOut(e.versioned("bad")...)
	}
	// By then the resource manager's backoff is 20 seconds, and a conflict doubles it.
	time.Sleep(25 * time.Second)
	for _, e := range all {
		e.awaitAnnotation(e.managedResource(), "unhealthy")
		e.rollOut(e.versioned("good")...)
	}
	time.Sleep(12 * time.Second)
	for _, e := range all {
		if c := applied(e.managedResource()); c.Status != gardencorev1beta1.ConditionTrue {
			t.Errorf("%s still has ResourcesApplied=%s", e.ns, c.Status)
		}
	}
}

func TestConditionsAppearThoughTheResourceManagerNeverAppliesAnUpdate(t *testing.T) {
	e := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.ship(e.deployment("api", "1"))
	e.StopResourceManagers()
	e.expectAdmitted(e.rollOut(e.deployment("api", "2")))
	e.crash("api")
	e.awaitCondition(workloadsHealthy, "False")
	e.awaitAnnotation(e.managedResource(), "unhealthy")
	if e.metric(`healthgate_overdue_writes_total{kind="ManagedResource"}`) != 1 {
		t.Error("the end of the wait was not counted")
	}
}
