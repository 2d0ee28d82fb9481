package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func TestTheAPIServersWarningsArePassedOnOnce(t *testing.T) {
	const marker = "S3CR3T"
	expectWarning := func(e env, o *outcome, words string) {
		e.Helper()
		e.expect(o, "", "api-warning")
		if e.expectText(o.text(), words); strings.Contains(o.text(), marker) {
			e.Errorf("a value is given away: %s", o.text())
		}
	}
	// The warning is about the end of the pod template, which stays through the next rollout.
	inPods := func(addition, words string) func(env) {
		return func(e env) {
			e.labelNamespace("pod-security.kubernetes.io/warn", "baseline")
			e.applyQuietly(e.deployment("api", "1"))
			var o *outcome
			e.eventually(func() error {
				if o = e.tryRollOut(e.deployment("api", "1") + addition); len(o.warnings) == 0 {
					return errors.New("the API server has not seen the namespace's label")
				}
				return nil
			})
			expectWarning(e, e.rollOut(e.deployment("api", "1")+addition), words)
			e.awaitApplied()
			e.updateQuietly(e.deployment("api", "2") + addition)
		}
	}
	enforced := v1alpha1.PolicySpec{Rules: map[v1alpha1.RuleID]v1alpha1.Mode{v1alpha1.RuleAPIWarning: v1alpha1.ModeEnforce}}
	onShared(t, enforced).play(map[string]func(env){
		"a variable twice":   inPods("        env: [{name: "+marker+"}, {name: "+marker+"}]\n", "containers[0].env[1] hides an earlier variable"),
		"a deprecated label": inPods("      nodeSelector: {beta.kubernetes.io/os: "+marker+"}\n", "is deprecated since v1.14"),
		"Pod Security":       inPods("        securityContext: {capabilities: {add: ["+marker+"]}}\n", "Pod Security level baseline (non-default capabilities)"),
		"an unknown field": func(e env) {
			misspelt := func(value string) string { return e.settingsNamed("own", value) + "imutable: " + marker + "\n" }
			expectWarning(e, e.create(misspelt("a")), "imutable is an unknown field")
			e.awaitApplied()
			e.updateQuietly(misspelt("b"))
		},
		"a deprecated API": func(e env) {
			e = e.forShoot()
			expectWarning(e, e.create(manifest("v1", "Endpoints", e.ns, "a", "")), "apiVersion is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice")
			e.awaitApplied()
			e.updateQuietly(manifest("v1", "Endpoints", e.ns, "a", "  labels: {a: b}"))
		},
	})
}
