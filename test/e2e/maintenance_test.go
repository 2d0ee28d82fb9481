package e2e

import (
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health/checker"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

// reportFault writes the status of a reconciled Shoot that has had this one fault for so long.
func (e env) reportFault(shoot *gardencorev1beta1.Shoot, fault gardencorev1beta1.Condition, age time.Duration) {
	e.Helper()
	fault.LastTransitionTime = metav1.NewTime(time.Now().Add(-age))
	fault.LastUpdateTime = fault.LastTransitionTime
	patch := client.MergeFrom(shoot.DeepCopy())
	shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, helper.MergeConditions(fixture.ShootConditions(), fault)
	shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: "Reconcile", State: "Succeeded", Progress: 100, LastUpdateTime: metav1.Now()}
	e.must(e.Client.Status().Patch(e.Context(), shoot, patch))
}

// maintain has gardener-controller-manager maintain the Shoot now, and returns why that failed, if it did.
func (e env) maintain(shoot *gardencorev1beta1.Shoot) (failure string) {
	e.Helper()
	e.askGardener(shoot, "maintain")
	e.awaitShoot(shoot, "maintained", func() bool {
		last := shoot.Status.LastMaintenance
		return shoot.Annotations["gardener.cloud/operation"] != "maintain" && last != nil && last.State != gardencorev1beta1.LastOperationStateProcessing
	})
	return ptr.Deref(shoot.Status.LastMaintenance.FailureReason, "")
}

func (e env) expectVersions(shoot *gardencorev1beta1.Shoot, kubernetes, image string) {
	e.Helper()
	for _, pool := range shoot.Spec.Provider.Workers {
		if gotKubernetes, gotImage := shoot.Spec.Kubernetes.Version, *pool.Machine.Image.Version; gotKubernetes != kubernetes || gotImage != image {
			e.Errorf("%s has Kubernetes %s and image %s, not %s and %s", pool.Name, gotKubernetes, gotImage, kubernetes, image)
		}
	}
}

func (e env) expectMaintained(shoot *gardencorev1beta1.Shoot) {
	e.Helper()
	if failure := e.maintain(shoot); failure != "" {
		e.Errorf("the maintenance failed: %s", failure)
	}
	e.expectVersions(shoot, fixture.NextPatch, fixture.NextImage)
}

func TestMaintenancePatchesAShootWhoseExtensionReportsAFault(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	// This is gardenlet's own way from an extension's report to the Shoot's condition.
	report := checker.NewHealthChecker(logr.Discard(), nil, clock.RealClock{}).CheckExtensionCondition(
		gardencorev1beta1.Condition{Type: gardencorev1beta1.ShootControlPlaneHealthy},
		[]checker.ExtensionCondition{{
			ExtensionType: "ControlPlane", ExtensionNamespace: "shoot--e2e--a", ExtensionName: "a",
			Condition: gardencorev1beta1.Condition{Status: gardencorev1beta1.ConditionFalse, Message: `Deployment "csi-snapshot-controller" is unhealthy.`},
		}}, nil)

	// The younger fault is within maxHold, so only its being a report lets that Shoot pass.
	for name, age := range map[string]time.Duration{"five-days": 5 * 24 * time.Hour, "an-hour": time.Hour} {
		t.Run(name, func(t *testing.T) {
			e := e
			e.T = t
			shoot := e.quietShoot(name)
			e.reportFault(shoot, *report, age)
			e.expectMaintained(shoot)
		})
	}
}

func TestMaintenanceOfAShootWhoseAPIServerIsDownIsHeldUntilMaxHold(t *testing.T) {
	const maxHold = 6 * time.Hour
	e := inProject(t, v1alpha1.PolicySpec{MaxHold: &metav1.Duration{Duration: maxHold}})
	down := gardencorev1beta1.Condition{
		Type: gardencorev1beta1.ShootAPIServerAvailable, Status: gardencorev1beta1.ConditionFalse, Reason: "APIServerDown", Message: "It does not answer.",
	}
	shoot := e.quietShoot("a")

	e.reportFault(shoot, down, maxHold-time.Hour)
	e.expectText(e.maintain(shoot), "unhealthy-node-roll", "APIServerAvailable")
	e.expectVersions(shoot, fixture.Version, fixture.Image)

	e.reportFault(shoot, down, maxHold+time.Minute)
	e.expectMaintained(shoot)
}
