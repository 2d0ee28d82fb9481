package health_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/healthgate/healthgate/health"
)

// An extension computes ControlPlaneHealthy from the Deployments that it runs in the seed.
func ExampleRunner() {
	seed := fake.NewFakeClient() // Stands for mgr.GetClient().
	controlPlane := &extensionsv1alpha1.ControlPlane{}
	controlPlane.Namespace = "shoot--demo--a"

	deployment := func(name string) health.Probe {
		return health.ObjectProbe(appsv1.SchemeGroupVersion.WithKind("Deployment"), client.ObjectKey{Namespace: controlPlane.Namespace, Name: name}, nil)
	}
	checks := []health.Check{{
		ConditionType: gardencorev1beta1.ShootControlPlaneHealthy,
		Probe:         deployment("cloud-controller-manager"),
		ErrorCodes: func(detail string) []gardencorev1beta1.ErrorCode {
			if strings.HasSuffix(detail, "is missing") {
				return []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorRetryableConfigurationProblem}
			}
			return nil
		},
	}, {
		ConditionType: gardencorev1beta1.ShootControlPlaneHealthy,
		Probe:         deployment("csi-driver-controller"),
		Precondition: func(_ context.Context, subject health.Subject) (bool, error) {
			return subject.Object.GetLabels()["storage"] == "csi", nil
		},
	}}

	now, present := time.Now(), controlPlane.Status.Conditions
	for _, result := range (health.Runner{Seed: seed}).Run(context.Background(), health.Subject{Object: controlPlane, Conditions: present}, checks, now) {
		condition := health.Transition(present, result.Condition(), now)
		fmt.Println(condition.Type, condition.Status, condition.Codes)
		fmt.Println(condition.Message)
	}
	// Output:
	// ControlPlaneHealthy False [ERR_RETRYABLE_CONFIGURATION_PROBLEM]
	// Deployment "cloud-controller-manager" in namespace "shoot--demo--a" is missing
}
