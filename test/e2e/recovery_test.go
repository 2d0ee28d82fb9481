//go:build long

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/remediation"
	"github.com/healthgate/healthgate/test/sandbox"
)

func TestRevertsAfterALongFailureWaitForNoBackoff(t *testing.T) {
	own := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	own.must(own.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn}))
	// An apply of two objects may be over before healthgate could write.
	large := func(e env, version string) []string {
		payload := e.versioned(version)
		for i := range 20 {
			payload = append(payload, manifest("v1", "ConfigMap", e.ns, fmt.Sprint("c", i), fmt.Sprintf("data: {version: %q}", version)))
		}
		return payload
	}
	var all []env
	for range 6 {
		e := own.in(t)
		e.ship(large(e, "good")...)
		all = append(all, e)
	}
	for _, e := range all {
		e.rollOut(large(e, "bad")...)
	}
	// By then the resource manager's backoff is 20 seconds, and a conflict doubles it.
	time.Sleep(25 * time.Second)
	for _, e := range all {
		e.awaitAnnotation(e.managedResource(), "unhealthy")
		e.rollOut(large(e, "good")...)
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
	e.eventually(func() error {
		if e.metric(`healthgate_overdue_writes_total{kind="ManagedResource"}`) == 0 {
			return errors.New("the end of the wait was not counted")
		}
		return nil
	})
}

func TestADeletedPolicyIsRestoredByTheNextLeader(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	e.warnOfABadRelease()
	before := e.awaitPolicy(v1alpha1.ConditionValid, metav1.ConditionTrue, "")
	deleted := time.Now()
	e.deletePolicy()
	e.must(e.leader().Stop())

	restored := thePolicy()
	e.eventually(func() error {
		e.expectWarningsOfTheBadRelease()
		return e.Client.Get(t.Context(), client.ObjectKeyFromObject(restored), restored)
	})
	if diff := cmp.Diff(before.Spec, restored.Spec); diff != "" || time.Since(deleted) < time.Minute {
		t.Errorf("it is back after %s:\n%s", time.Since(deleted), diff)
	}
	e.expectWarningsOfTheBadRelease()
	e.awaitRelease("bad", func(r releaseRow) bool { return r.Verdict == "Bad" })
	e.at(metav1.NamespaceDefault).awaitEvent("PolicyRestored")
}

func TestManagedObjectsPassToThePolicyThatReplacesTheirOwner(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddMachineAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddHealthgate)
	openShift{}.install(e)
	for range 2 {
		e.kubectl(0, "{apiVersion: healthgate.dev/v1alpha1, kind: HealthGatePolicy, metadata: {name: default}, spec: {remediation: {managed: true}}}",
			"replace", "--force", "-f", "-")
		policy := e.awaitPolicy(v1alpha1.ConditionValid, metav1.ConditionTrue, "")
		for _, obj := range remediation.ManagedObjects() {
			e.eventually(func() error {
				err := e.Client.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
				if err == nil && !metav1.IsControlledBy(obj, policy) {
					return fmt.Errorf("the owners of %s are %v", obj.GetName(), obj.GetOwnerReferences())
				}
				return err
			})
		}
	}
}
