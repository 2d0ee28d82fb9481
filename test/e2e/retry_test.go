package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// deniedRollout returns the API server's own error for a rollout, once known-bad-release denies it.
func (e env) deniedRollout(p payload) error {
	e.Helper()
	e.awaitAnswer(knownBad, "", e.trying(p))
	patch := fmt.Sprintf(`{"spec":{"secretRefs":[{"name":%q}]}}`, e.writeSecret(p(e)...))
	return e.Client.Patch(e.Context(), e.managedResource(), client.RawPatch(patchType(patch), []byte(patch)))
}

// failOn plays a gardenlet that gives up on a step.
func (e env) failOn(shoot *gardencorev1beta1.Shoot, cause error) {
	e.Helper()
	patch, failure := client.MergeFrom(shoot.DeepCopy()), fmt.Errorf("task %q failed: %w", "Deploying the addon", cause)
	shoot.Status.ObservedGeneration, shoot.Status.LastErrors = shoot.Generation, helper.NewWrappedLastErrors("", failure).LastErrors
	shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: "Reconcile", State: "Failed", Description: "It has failed.", LastUpdateTime: metav1.Now()}
	e.must(e.Client.Status().Patch(e.Context(), shoot, patch))
}

func (e env) awaitFailedShoots(held, due, left int) {
	e.Helper()
	e.eventually(func() error {
		count := func(state string) int { return e.metric(fmt.Sprintf("healthgate_failed_shoots{state=%q}", state)) }
		if got := []int{count("held"), count("due"), count("left")}; !slices.Equal(got, []int{held, due, left}) {
			return fmt.Errorf("the held, due and left Shoots are %d", got)
		}
		return nil
	})
}

// retried returns the Shoots whose generation has risen past the one that failed.
func (e env) retried(shoots []*gardencorev1beta1.Shoot) (retried []*gardencorev1beta1.Shoot) {
	e.Helper()
	for _, shoot := range shoots {
		if e.awaitShoot(shoot, "there", func() bool { return true }); shoot.Generation > shoot.Status.ObservedGeneration {
			retried = append(retried, shoot)
		}
	}
	return retried
}

func (e env) awaitRetried(shoots []*gardencorev1beta1.Shoot, count int) (retried []*gardencorev1beta1.Shoot) {
	e.Helper()
	e.eventually(func() error {
		if retried = e.retried(shoots); len(retried) != count {
			return fmt.Errorf("%d Shoots are retried, not %d", len(retried), count)
		}
		return nil
	})
	return retried
}

func TestShootsThatFailedOnAVerdictAreRetriedWhenItEnds(t *testing.T) {
	e := withControllers.takeTurn(t, sandbox.WithValues("retryFailedShoots: true"), (*sandbox.Sandbox).AddHealthgate)
	e.must(e.SetPolicy(t.Context(), shortGrace))
	clusters := e.clusters(4, dns("1"))
	shipTo(clusters[:3], dns("broken"))
	onVerdict, onBlock, others := e.shootsIn(3), e.tenants(1), e.tenants(2)
	e.block("--image", "registry.example/dns:2", "as with (release x), which hangs")
	bad := e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" })
	verdict, block := clusters[3].deniedRollout(dns("broken")), clusters[3].deniedRollout(dns("2"))

	for _, shoot := range onVerdict {
		e.failOn(shoot, verdict)
	}
	e.failOn(onBlock[0], block)
	e.failOn(others[0], errors.New("the machines have not joined the cluster"))
	e.failOn(others[1], verdict)
	e.askGardener(others[1], "reconcile")
	e.awaitFailedShoots(5, 0, 0)

	t.Log("The verdict ends while healthgate is away. One project gets two retries at a time.")
	e.Healthgate.Kill()
	e.kubectl(0, "", "healthgate", "releases", "clear", bad.Name, "--reason", "the registry was down")
	e.must(e.Client.DeleteAllOf(t.Context(), &coordinationv1.Lease{}, client.InNamespace(sandbox.HealthgateNamespace)))
	e.must(e.AddHealthgate(t.Context()))
	first := e.awaitRetried(onVerdict, 2)[0]
	e.awaitFailedShoots(1, 1, 1)
	project := e
	project.ns = first.Namespace
	e.expectText(project.awaitEvent("ShootRetried").Message, "retry 1 of at most 3")
	e.finishOperation(first)
	e.awaitShoot(first, "without its note", func() bool { return first.Annotations[v1alpha1.AnnotationRetried] == "" })
	e.awaitRetried(onVerdict, 2)

	t.Log("A Shoot that fails again and again is left after three retries.")
	e.kubectl(0, "", "healthgate", "releases", "unblock", "--image", "registry.example/dns:2")
	for range 3 {
		e.failOn(e.awaitRetried(onBlock, 1)[0], block)
	}
	e.awaitFailedShoots(0, 0, 2)
	if wrong := e.retried(slices.Concat(onBlock, others)); len(wrong) > 0 || others[1].Annotations["gardener.cloud/operation"] != "reconcile" {
		t.Errorf("%d Shoots are wrongly retried, and the one with an operation has %v", len(wrong), others[1].Annotations)
	}
	if started := e.metric(`healthgate_shoot_retries_total{result="started"}`); started != 6 {
		t.Errorf("%d retries are counted, not 6", started)
	}
}
