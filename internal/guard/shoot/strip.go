package shoot

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/intern"
)

// strip keeps the fields that the reconcilers read. A pool's other settings matter only when an update changes them,
// and the what-if upgrade changes none.
//
//nolint:staticcheck // Stored Shoots may still have only the deprecated name of their profile.
func strip(obj client.Object) {
	shoot := fromObject(obj)
	labels, operation := shoot.Labels, shoot.Annotations[v1beta1constants.GardenerOperation]
	guard.StripMetadata(&shoot.ObjectMeta)
	shoot.Labels = sharedLabels(labels) // The stages select by them.
	if operation != "" {
		metav1.SetMetaDataAnnotation(&shoot.ObjectMeta, v1beta1constants.GardenerOperation, operation) // A retry must not replace it.
	}
	spec, status := shoot.Spec, shoot.Status
	shoot.Spec = gardencorev1beta1.ShootSpec{
		CloudProfile: spec.CloudProfile, CloudProfileName: spec.CloudProfileName, Hibernation: spec.Hibernation, Region: intern.String(spec.Region), SeedName: spec.SeedName,
		Purpose:    spec.Purpose,
		Kubernetes: gardencorev1beta1.Kubernetes{Version: spec.Kubernetes.Version},
		Provider:   gardencorev1beta1.Provider{Type: spec.Provider.Type, Workers: make([]gardencorev1beta1.Worker, len(spec.Provider.Workers))},
	}
	for i, pool := range spec.Provider.Workers {
		if pool.Kubernetes != nil {
			pool.Kubernetes = &gardencorev1beta1.WorkerKubernetes{Version: pool.Kubernetes.Version}
		}
		shoot.Spec.Provider.Workers[i] = gardencorev1beta1.Worker{
			Name: pool.Name, Minimum: pool.Minimum, Maximum: pool.Maximum, UpdateStrategy: pool.UpdateStrategy, Kubernetes: pool.Kubernetes,
			Machine: gardencorev1beta1.Machine{Image: pool.Machine.Image, Architecture: pool.Machine.Architecture},
		}
	}
	shoot.Status = gardencorev1beta1.ShootStatus{
		Conditions: intern.Conditions(status.Conditions), Constraints: intern.Conditions(status.Constraints), Credentials: status.Credentials,
		IsHibernated: status.IsHibernated, LastErrors: status.LastErrors, LastOperation: status.LastOperation,
		ObservedGeneration: status.ObservedGeneration, RetryCycleStartTime: status.RetryCycleStartTime, SeedName: status.SeedName,
	}
	if hasWaited(status.LastMaintenance) || shoot.Annotations[v1alpha1.AnnotationWaitingSince] != "" {
		shoot.Status.LastMaintenance = status.LastMaintenance
	}
}

// sharedLabels shares each key and value. Gardener gives a Shoot too many labels for whole sets to repeat.
func sharedLabels(labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return nil
	}
	shared := make(map[string]string, len(labels))
	for key, value := range labels {
		shared[intern.String(key)] = intern.String(value)
	}
	return shared
}
