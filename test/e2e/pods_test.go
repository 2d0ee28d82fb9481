package e2e

import (
	"fmt"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// awaitWorkloads waits for the status of WorkloadsHealthy, and for words in its message.
func (e env) awaitWorkloads(want gardencorev1beta1.ConditionStatus, words ...string) {
	e.Helper()
	e.eventually(func() error {
		c := health.FindCondition(e.managedResource().Status.Conditions, v1alpha1.ConditionWorkloadsHealthy)
		for _, word := range append(words, "") {
			if c.Status != want || !strings.Contains(c.Message, word) {
				return fmt.Errorf("WorkloadsHealthy is %s: %s", c.Status, c.Message)
			}
		}
		return nil
	})
}

func TestARolloutWhoseNewPodsCrashIsUnhealthy(t *testing.T) {
	e := onShared(t, noGrace)
	const cause = `is in CrashLoopBackOff (container "main")`
	payload := func(api, tag string) []string {
		return []string{
			e.deployment("api", api), e.deployment("web", tag),
			strings.Replace(e.deployment("db", tag), "Deployment", "StatefulSet", 1),
			// With a surge the old pod stays, so the DaemonSet's own status shows no fault.
			strings.NewReplacer("Deployment", "DaemonSet", "replicas: 2", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}").Replace(e.deployment("agent", tag)),
		}
	}
	e.ship(payload("1", "1")...)
	e.awaitWorkloads(gardencorev1beta1.ConditionTrue)

	e.expectAdmitted(e.rollOut(payload("1", "broken")...))
	e.awaitWorkloads(gardencorev1beta1.ConditionFalse, `pod "web-`, `pod "db-1" `+cause, `pod "agent-`)
	for _, workload := range []string{"deployment/web", "statefulset/db", "daemonset/agent"} {
		e.expectText(e.kubectl(1, "", "healthgate", "health", workload), "Unhealthy", cause)
	}

	// Only the StatefulSet has lost a pod, so it alone holds the others.
	o := e.rollOut(payload("2", "broken")...)
	e.expect(o, "unhealthy-rollout", "unhealthy-rollout")
	e.expectText(o.denial, `StatefulSet "db"`, `pod "db-1" `+cause)
	e.expectText(strings.Join(o.warnings, "\n"), `Deployment "web"`, "nine tenths")

	e.expectAdmitted(e.rollOut(payload("2", "1")...))
}
