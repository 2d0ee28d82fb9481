package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// Each row has a pool of its own. Its pods start on one node, which is drained once a second has joined.
func TestADrainHangsExactlyWhereDrainBlockedSaysSo(t *testing.T) {
	const (
		usedUp = "Cannot evict pod as it would violate the pod's disruption budget"
		twice  = "more than one PodDisruptionBudget"
	)
	replicas := func(count int, tag string) func(env) { return func(e env) { e.runReplicas("web", tag, count) } }
	cluster := onOwn(t, (*sandbox.Sandbox).AddWorkers)
	for _, row := range []struct {
		name    string
		pods    func(env)
		budgets []string
		// finding and refusal are empty if the drain finishes.
		finding, refusal string
	}{
		{"minAvailable is all replicas", replicas(2, "1"), []string{"minAvailable: 2"}, "spec.minAvailable asks for 2 of 2", usedUp},
		{"maxUnavailable is 0", replicas(2, "1"), []string{"maxUnavailable: 0"}, "spec.maxUnavailable asks for 2 of 2", usedUp},
		{"minAvailable rounds up to all", replicas(2, "1"), []string{"minAvailable: 51%"}, "asks for 2 of 2", usedUp},
		{"two sound budgets", replicas(2, "1"), []string{"minAvailable: 1", "maxUnavailable: 1"}, "more than one budget", twice},
		{"maxUnavailable over bare pods", runBarePods, []string{"maxUnavailable: 1"}, "cannot tell how many", usedUp},
		{"minAvailable over bare pods", runBarePods, []string{"minAvailable: 1"}, "nothing re-creates", usedUp},
		{"a budget without a number", replicas(2, "1"), []string{""}, "allows no eviction", usedUp},
		{"crash loops", replicas(2, "broken"), []string{"minAvailable: 1"}, "too few of them are ready", usedUp},
		{"a crash loop that may be unavailable", replicas(1, "broken"), []string{"maxUnavailable: 1"}, "too few of them are ready", usedUp},

		{"crash loops with AlwaysAllow", replicas(2, "broken"), []string{"minAvailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow"}, "", ""},
		{"maxUnavailable rounds up to one", replicas(2, "1"), []string{"maxUnavailable: 1%"}, "", ""},
		{"only a DaemonSet is selected", runDaemonSet, []string{"maxUnavailable: 0"}, "", ""},
		{"nothing is selected", func(e env) { e.runReplicas("other", "1", 2) }, []string{"minAvailable: 2"}, "", ""},
		{"a sound budget", replicas(2, "1"), []string{"minAvailable: 1"}, "", ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			e := cluster.in(t)
			old := e.addNode("old")
			row.pods(e)
			for i, fields := range row.budgets {
				e.putBudget(fmt.Sprint("web-", i), "web", fields)
			}
			found := e.preflight().of(v1alpha1.RuleDrainBlocked)
			if (found == "") != (row.finding == "") || !strings.Contains(found, row.finding) {
				t.Errorf("want the finding %q, got %q", row.finding, found)
			}

			e.addNode("new")
			if row.refusal != "" {
				// kubectl tries again after five seconds, when a sound budget would let the second pod go.
				e.expectText(e.drain(1, old, "8s"), row.refusal)
				if !e.hasPodsToEvict(old) {
					t.Error("the node is empty")
				}
				e.must(e.Client.DeleteAllOf(t.Context(), &policyv1.PodDisruptionBudget{}, client.InNamespace(e.ns)))
			}
			if e.drain(0, old, "90s"); e.hasPodsToEvict(old) {
				t.Error("the node still has pods")
			}
		})
	}
}

func runBarePods(e env) {
	for _, name := range []string{"a", "b"} {
		// The namespace's ServiceAccount may not be there yet.
		e.eventually(func() error { return e.Client.Create(e.Context(), e.barePod(name)) })
	}
	e.awaitRunning("web", 2)
}

func (e env) barePod(name string) client.Object {
	return e.parse(manifest("v1", "Pod", e.ns, name, "  labels: {app: web}\nspec: "+e.podSpec("1")))
}

func runDaemonSet(e env) {
	e.put(manifest("apps/v1", "DaemonSet", e.ns, "web", "spec: {selector: {matchLabels: {app: web}}, template: "+e.podTemplate("web", "1")+"}"))
	e.awaitRunning("web", 1)
}

func (e env) hasPodsToEvict(node string) bool {
	e.Helper()
	var pods corev1.PodList
	e.must(e.Client.List(e.Context(), &pods, client.MatchingFields{"spec.nodeName": node}))
	return slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool {
		return len(p.OwnerReferences) == 0 || p.OwnerReferences[0].Kind != "DaemonSet"
	})
}
