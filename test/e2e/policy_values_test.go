package e2e

import (
	"fmt"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

func TestThePolicyFollowsTheChartsValuesAndKeepsWhatPeopleSet(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	port := e.freePort()
	start := func(policy string) error {
		if e.Healthgate != nil {
			e.Healthgate.Kill()
		}
		e.must(e.Install(t.Context(), fmt.Sprint("url: https://127.0.0.1:", port), "policy: "+policy))
		return e.StartHealthgate(t.Context(), port, "--leader-elect=false")
	}
	expectSpec := func(fields, want string) {
		t.Helper()
		if got := e.kubectl(0, "", "get", "healthgatepolicy/default", "-o=jsonpath="+fields); got != want {
			t.Errorf("%s is %q, not %q", fields, got, want)
		}
	}
	const fields = "{.spec.mode} {.spec.maxHold} {.spec.releases.minBroken} {.spec.releases.blocked[*].image}"

	// A misspelt value must not leave a new installation enforcing.
	e.expectText(fmt.Sprint(start("{mod: warn}")), "writing --policy", "unknown field")
	e.kubectl(1, "", "get", "healthgatepolicy/default")

	const reason = `costs $$5, says "$(GOGC)" & {{ .Values }}`
	first := "{mode: warn, releases: {minBroken: 4, blocked: [{image: 'a:1', reason: '" + reason + "'}]}}"
	e.must(start(first))
	e.must(e.AwaitGate(t.Context(), true))
	e.expect(e.create(fixture.WithTypo(e.deployment("api", "1"))), "", "payload-undecodable")
	expectSpec("{.metadata.generation} {.spec.releases.blocked[0].reason}", "1 "+reason)
	if e.metric(`healthgate_policy_mode{mode="warn"}`) != 1 || e.metric(`healthgate_policy_mode{mode="enforce"}`) != 0 {
		t.Error("the metric does not show the mode warn")
	}

	e.block("--image", "by-hand:1", "a")
	e.patch(thePolicy(), `{"spec":{"mode":"off","maxHold":"1h"}}`)
	e.must(start("{mode: enforce, releases: {minBroken: 5, blocked: [{image: 'b:1', reason: b}]}}"))
	expectSpec(fields, "off 1h 5 by-hand:1 b:1")

	e.patch(thePolicy(), `{"spec":{"mode":"audit"}}`)
	e.must(start("{}"))
	expectSpec(fields, string(v1alpha1.ModeEnforce)+" 1h 3 by-hand:1")
}
