package preflight_test

import (
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func TestDrainBlocked(t *testing.T) {
	const (
		proof    = "proof PodDisruptionBudget/default/web [a]: …allows no eviction of "
		twoOfTwo = `status: {expectedPods: 2, desiredHealthy: 2, disruptionsAllowed: 0}`
		usedUp   = `status: {expectedPods: 2, desiredHealthy: 1, disruptionsAllowed: 0}`
	)
	two, one := app("web", "a1 a2"), app("web", "a1")
	usedUpFor := func(d time.Duration) string {
		return `status: {conditions: [{type: DisruptionAllowed, status: "False", reason: InsufficientPods, lastTransitionTime: "` + ago(d) + `"}]}`
	}
	second := budget("all", "maxUnavailable: 1", selectsAll)
	expectOfRule(t, v1alpha1.RuleDrainBlocked, map[string]situation{
		"none may be unavailable":    finds(proof+`the pods of Deployment "default/web"…spec.maxUnavailable asks for 2 of 2. Allow`, two, budget("web", "maxUnavailable: 0")),
		"all must be available":      finds(proof+"…spec.minAvailable asks for 2 of 2", two, budget("web", "minAvailable: 100%")),
		"a share that rounds up":     finds(proof+"…2 of 2", two, budget("web", "minAvailable: 51%")),
		"a single replica":           finds(proof+"…1 of 1", one, budget("web", "minAvailable: 1")),
		"an ended pod in the status": finds(proof+"…1 of 1", one, app("web", "a2", "status: {phase: Failed}"), budget("web", "minAvailable: 1", usedUp)),
		"a status behind the spec": finds(proof+"…2 of 2", two,
			budget("web", "maxUnavailable: 0", `metadata: {generation: 2}, status: {observedGeneration: 1, expectedPods: 2, disruptionsAllowed: 1}`)),
		"neither bound":        finds(proof+"…cannot tell how many", two, budget("web", "")),
		"pods without a scale": finds(proof+"…cannot tell how many", app("web", "a1 a2", ownedBy("Job", "web")), budget("web", "maxUnavailable: 1")),
		"a failed sync": finds(proof+"…cannot tell how many", two,
			budget("web", "maxUnavailable: 1", `metadata: {generation: 1}, status: {conditions: [{type: DisruptionAllowed, status: "False", reason: SyncFailed}]}`)),
		"a replica long unready":        finds(proof+"…too few of them are ready", one, app("web", "a2", unreadyFor(time.Hour)), budget("web", "maxUnavailable: 1")),
		"a replica long missing":        finds(proof+"…too few", one, budget("web", "maxUnavailable: 1", usedUp, usedUpFor(time.Hour))),
		"a replica newly crashing":      finds("doubt …too few", one, app("web", "a2", unreadyFor(time.Minute), crashing), budget("web", "maxUnavailable: 1")),
		"an unready single replica":     finds(proof+"…too few", app("web", "a1", unreadyFor(time.Hour)), budget("web", "maxUnavailable: 1")),
		"bare pods that use it up":      finds("proof PodDisruptionBudget/default/web [a]: …asks for 1 to stay, and nothing re-creates Pod…Run them from a controller, or delete the budget.", app("web", "a1 a2", `metadata: {ownerReferences: null}`), budget("web", "minAvailable: 1")),
		"two budgets":                   finds(`proof Deployment/default/web [a]: …"web" and "all" cover…Delete all but one`, two, budget("web", "maxUnavailable: 1"), second),
		"all replicas that it asks for": finds(proof+"…2 of 2", two, manifestOf("web", 2), budget("web", "minAvailable: 2", twoOfTwo, usedUpFor(time.Minute))),
		"all, while one is re-created":  finds(proof+"…3 of 3", two, manifestOf("web", 3), budget("web", "maxUnavailable: 0")),
		"all, while one terminates":     finds(proof+"…2 of 2", one, app("web", "a2", terminating), manifestOf("web", 2), budget("web", "minAvailable: 2", twoOfTwo)),
		"a third replica long missing":  finds(proof+"…too few…missing", two, manifestOf("web", 3), budget("web", "minAvailable: 2", twoOfTwo, usedUpFor(time.Hour))),
		"one missing without a date":    finds("doubt …too few", two, manifestOf("web", 3), budget("web", "minAvailable: 2")),
		"manifests":                     finds(`doubt …Deployment "default/web" with the replicas in the files…2 of 2`, manifestOf("web", 2), budget("web", "minAvailable: 2")),

		"a third replica is re-created":    silent(two, manifestOf("web", 3), budget("web", "minAvailable: 2", twoOfTwo, usedUpFor(time.Minute))),
		"sound manifests":                  silent(manifestOf("web", 3), budget("web", "minAvailable: 2")),
		"a manifest without replicas":      silent(manifestOf("web", 0), budget("web", "maxUnavailable: 0")),
		"one may go":                       silent(two, budget("web", "minAvailable: 1")),
		"a single replica may go":          silent(one, budget("web", "maxUnavailable: 1")),
		"a share that rounds up to one":    silent(two, budget("web", "maxUnavailable: 1%")),
		"a rollout":                        silent(one, app("web", "a2", unreadyFor(time.Minute)), budget("web", "maxUnavailable: 1", usedUp, usedUpFor(time.Hour))),
		"a drain under way":                silent(one, app("web", "a2", terminating), budget("web", "minAvailable: 1", usedUp)),
		"a replica newly missing":          silent(one, budget("web", "maxUnavailable: 1", usedUp, usedUpFor(time.Minute))),
		"unready pods may always go":       silent(app("web", "a1 a2", unreadyFor(time.Hour)), budget("web", "minAvailable: 2, unhealthyPodEvictionPolicy: AlwaysAllow")),
		"pending pods":                     silent(app("web", "a1", "status: {phase: Pending}"), budget("web", "minAvailable: 1"), second),
		"a bare pod beside enough others":  silent(two, app("web", "a3", `metadata: {ownerReferences: null}`), budget("web", "minAvailable: 1")),
		"a DaemonSet":                      silent(app("web", "a1 a2", ownedBy("DaemonSet", "web")), budget("web", "minAvailable: 2"), second),
		"static pods":                      silent(app("web", "a1", static), budget("web", "minAvailable: 1")),
		"no pods":                          silent(budget("web", "maxUnavailable: 0")),
		"no selector":                      silent(two, budget("web", "maxUnavailable: 0", "spec: {selector: null}")),
		"pods in another namespace":        silent(two, budget("web", "maxUnavailable: 0", inSystem)),
		"pods with only one of its labels": silent(two, budget("web", "maxUnavailable: 0", "spec: {selector: {matchLabels: {tier: db}}}")),
	})
}
