package managedresource

import (
	"strings"
	"testing"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestDrainBlocked(t *testing.T) {
	budget := func(name, spec string) string {
		return guardtest.Object("policy/v1 PodDisruptionBudget", name, "spec: {selector: {matchLabels: {app: api}}, "+spec+"}")
	}
	one, two, keepOne := api("replicas: 1", "", ""), api("replicas: 2", "", ""), budget("a", "minAvailable: 1")
	scaler := func(least string) string {
		return guardtest.Object("autoscaling/v2 HorizontalPodAutoscaler", "api", "spec: {scaleTargetRef: {kind: Deployment, name: api}, maxReplicas: 5, minReplicas: "+least+"}")
	}
	forAll := func(name, spec string) string {
		return guardtest.Object("policy/v1 PodDisruptionBudget", name, "spec: {selector: {}, "+spec+"}")
	}
	other := workloadNamed("other", "replicas: 2", "", "")
	daemons := strings.Replace(api("", "", ""), "Deployment", "DaemonSet", 1)
	const blocked = `warn drain-blocked: of PodDisruptionBudget "a" allows no eviction of the pods of Deployment "api"`

	judgeVariants(t, imageBump, []variant{
		{"fewer replicas", both(from(keepOne, two), to(keepOne, one)), blocked},
		{"somebody else's budget", both(from(two), besides(keepOne), to(one)), blocked},
		{"somebody else's pods", both(from(), besides(one), to(keepOne)), blocked},
		{"no pod unavailable", both(from(two), to(budget("a", "maxUnavailable: 0"), two)), blocked},
		{"a share that rounds up to all", both(from(two), to(budget("a", "minAvailable: 51%"), two)), blocked},
		{"a share that rounds up to one", both(from(one), to(budget("a", "maxUnavailable: 1%"), one)), ""},
		{"a lower minimum", both(from(keepOne, two, scaler("2")), to(keepOne, two, scaler("1"))), blocked},
		{"an autoscaler's minimum", both(from(one), to(keepOne, one, scaler("2"))), ""},
		{"replicas that the payload leaves open", both(from(api("", "", "")), besides(two), to(keepOne, api("", "", ""))), ""},
		{"replicas that Gardener raises", both(from(one), to(keepOne, strings.Replace(one, "name: api", "name: api, labels: {high-availability-config.resources.gardener.cloud/type: server}", 1))), ""},
		{"more pods from elsewhere", both(from(keepOne, two), besides(strings.Replace(two, "name: api", "name: twin", 1)), to(keepOne, one)), ""},
		{"one that was blocked", both(from(keepOne, one), to(budget("a", "minAvailable: 2"), two)), ""},
		{"scaling to zero", both(from(keepOne, two), to(keepOne, api("replicas: 0", "", ""))), ""},
		{"pods that a drain leaves alone", both(from(daemons), to(keepOne, daemons)), ""},
		{"a second budget", both(from(two), besides(keepOne), to(budget("b", "maxUnavailable: 1"), two)), "warn drain-blocked: more than one budget"},
		{"a budget that covers another's pods too", both(from(other), besides(keepOne, two), to(other, forAll("b", "maxUnavailable: 1"))), `warn drain-blocked: cover the pods of Deployment "api"`},
		{"another tenant's pods", both(from(), besides(workloadNamed("theirs, namespace: shoot--other--b", "", "", "")), to(forAll("b, namespace: shoot--other--b", "maxUnavailable: 0"))),
			"warn drain-blocked: the pods of workloads in another shoot's namespace,"},
		{"a renamed budget", both(from(keepOne, two), to(budget("b", "minAvailable: 1"), two)), ""},
		{"budgets that cannot be listed", both(from(two), to(one), unreadable("PodDisruptionBudget")), "warn drain-blocked: could not check the disruption budgets"},
	})
}
