// Package newrule is the negative control of the test that finds reads of fields that the caches drop.
package newrule

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type wrapper struct{ *gardencorev1beta1.Shoot }

func dropped(shoot *gardencorev1beta1.Shoot, mr *resourcesv1alpha1.ManagedResource, deployment appsv1.Deployment, obj client.Object) []any {
	return []any{
		shoot.Spec.Networking,
		shoot.Spec.Provider.Workers[0].Machine.Type,
		shoot.ObjectMeta.Finalizers,
		shoot.GetOwnerReferences(),
		wrapper{shoot}.GenerateName,
		obj.GetLabels(),
		mr.Status.Resources[0].UID,
		deployment.Spec.Template.Spec,
		shoot.Annotations["owner"],
		metav1.HasAnnotation(shoot.ObjectMeta, v1beta1constants.GardenerOperation),
	}
}

func kept(shoot *gardencorev1beta1.Shoot, mr *resourcesv1alpha1.ManagedResource, seed *gardencorev1beta1.Seed, obj client.Object) []any {
	shoot.Spec.Networking = nil
	return []any{shoot.Spec.Kubernetes.Version, shoot.Annotations["healthgate.dev/health"], shoot.Labels, mr.Labels, seed.GetLabels(), obj.GetName()}
}
