package e2e

import (
	"slices"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

func TestARolloutThatBreaksAnotherWorkloadCanBeRevertedOrFixedForward(t *testing.T) {
	e := onShared(t, noGrace)
	payload := func(api, web string) []string {
		return []string{e.deployment("api", api), e.deployment("web", web), e.deployment("worker", "1")}
	}
	rollOut := func(api, web string) {
		t.Helper()
		e.expectAdmitted(e.rollOut(payload(api, web)...))
		e.awaitApplied()
		e.awaitDeployment("api", health.Healthy)
	}
	e.ship(payload("1", "1")...)

	rollOut("2", "1")
	stamp, api := e.stampOn(e.managedResource()), "Deployment/"+e.ns+"/api"
	if stamp.Before != "Healthy" || !slices.Equal(stamp.Rolled, []string{api}) ||
		!slices.Equal(stamp.Brought, []v1alpha1.Release{{To: api, Image: "registry.example/api:2"}}) {
		t.Errorf("the stamp is %+v", stamp)
	}
	e.crash("worker")

	// The gate is shut for what had no part in it.
	e.expect(e.rollOut(payload("2", "2")...), "unhealthy-rollout", "")

	e.expectAdmitted(e.tryRollOut(payload("1", "1")...))
	rollOut("3", "1")
	rollOut("4", "1")
	rollOut("1", "1")
	e.awaitDeployment("worker", health.Unhealthy)

	// Once all is healthy again, the next rollout starts a new record, and "api" is no longer a suspect.
	e.recover("worker")
	rollOut("1", "2")
	e.crash("worker")
	e.expect(e.rollOut(payload("5", "2")...), "unhealthy-rollout", "")
}

func TestABrokenImageHoldsOtherRolloutsUntilItIsReplaced(t *testing.T) {
	e := onShared(t, noGrace)
	e.expectAdmitted(e.create(e.deployment("api", "1"), e.deployment("worker", "broken")))
	e.awaitApplied()
	e.awaitDeployment("api", health.Healthy)
	e.awaitDeployment("worker", health.Unhealthy)

	o := e.rollOut(e.deployment("api", "2"), e.deployment("worker", "broken"))
	e.expect(o, "unhealthy-rollout", "")
	e.expectText(o.denial, `restarts Deployment "api" while Deployment "worker"`, "0 of 2 replicas available")

	e.expectAdmitted(e.rollOut(e.deployment("api", "2"), e.deployment("worker", "2")))
	e.awaitAddon(health.Healthy)
}

func TestARollbackPassesWhateverCameInBetween(t *testing.T) {
	e := onShared(t, noGrace)
	payload := func(argument, web string) []string {
		return []string{e.deployment("api", "1") + "        args: [" + argument + "]\n", e.deployment("web", web), e.deployment("worker", "1")}
	}
	rollOut := func(argument, web string) {
		t.Helper()
		e.expectAdmitted(e.rollOut(payload(argument, web)...))
		e.awaitApplied()
		e.awaitDeployment("api", health.Healthy)
		e.awaitDeployment("web", health.Healthy)
	}
	e.ship(payload("a", "1")...)
	rollOut("b", "1")
	rollOut("b", "2")
	e.crash("worker")
	e.expect(e.tryRollOut(payload("c", "2")...), "unhealthy-rollout", "")
	e.expectAdmitted(e.tryRollOut(payload("a", "2")...))

	// While the gate is off, "api" runs with an argument that it never sees.
	e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff}))
	rollOut("c", "2")
	rollOut("b", "2")
	e.must(e.SetPolicy(t.Context(), noGrace))
	o := e.rollOut(payload("c", "2")...)
	e.expect(o, "", "unhealthy-rollout")
	e.expectText(o.text(), "may be a rollback")
}

func TestWhatHasNeverChangedIsHeldAfterARolloutThatTheGateMissed(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	e.ship(e.deployment("api", "1"), e.deployment("worker", "1"))
	e.expectAdmitted(e.rollOut(e.deployment("api", "1"), e.deployment("worker", "2")))
	e.awaitApplied()
	e.awaitDeployment("worker", health.Healthy)
	e.must(e.SetPolicy(t.Context(), noGrace))
	e.crash("worker")
	e.expect(e.rollOut(e.deployment("api", "2"), e.deployment("worker", "2")), "unhealthy-rollout", "")
}
