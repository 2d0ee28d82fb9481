package cached

import (
	"encoding/json"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/intern"
)

var observedKinds = registry.Observed()

// strip leaves of an object only the fields that the reconcilers read. This package's tests fail if they read another.
func strip(cached client.Object) {
	cached.SetManagedFields(nil)
	switch obj := cached.(type) {
	case *metav1.PartialObjectMetadata:
	case *appsv1.DaemonSet:
		guard.StripMetadata(&obj.ObjectMeta)
		obj.Spec = appsv1.DaemonSetSpec{Selector: intern.Selector(obj.Spec.Selector), UpdateStrategy: obj.Spec.UpdateStrategy}
	case *appsv1.Deployment:
		guard.StripMetadata(&obj.ObjectMeta)
		obj.Spec = appsv1.DeploymentSpec{Selector: intern.Selector(obj.Spec.Selector), Replicas: obj.Spec.Replicas, Paused: obj.Spec.Paused}
		for i := range obj.Status.Conditions {
			obj.Status.Conditions[i].Message = ""
		}
	case *appsv1.StatefulSet:
		guard.StripMetadata(&obj.ObjectMeta)
		obj.Spec = appsv1.StatefulSetSpec{Selector: intern.Selector(obj.Spec.Selector), Replicas: obj.Spec.Replicas, UpdateStrategy: obj.Spec.UpdateStrategy}
	case *batchv1.CronJob:
		guard.StripMetadata(&obj.ObjectMeta)
		obj.Spec = batchv1.CronJobSpec{Suspend: obj.Spec.Suspend}
	case *batchv1.Job:
		guard.StripMetadata(&obj.ObjectMeta)
		obj.Spec = batchv1.JobSpec{Suspend: obj.Spec.Suspend}
	case *corev1.Namespace:
		labels := guard.CachedKeys(obj.Labels)
		guard.StripMetadata(&obj.ObjectMeta)
		obj.Labels = labels
	case *extensionsv1alpha1.Cluster:
		stripCluster(obj)
	default:
		gvk, _ := apiutil.GVKForObject(obj, lookup.Scheme) // An object of an unknown kind stays whole.
		for _, kind := range observedKinds {
			if kind.GVK == gvk {
				kind.Strip(obj)
			}
		}
	}
}

// stripCluster strips the embedded Shoot like a cached one. If it does not decode it stays as it is, so that whoever
// reads it gets the error.
func stripCluster(cluster *extensionsv1alpha1.Cluster) {
	guard.StripMetadata(&cluster.ObjectMeta)
	cluster.Spec = extensionsv1alpha1.ClusterSpec{Shoot: cluster.Spec.Shoot}
	embedded := shoot.Kind.New()
	if utiljson.Unmarshal(cluster.Spec.Shoot.Raw, embedded) != nil {
		return
	}
	shoot.Kind.Strip(embedded)
	if encoded, err := json.Marshal(embedded); err == nil {
		cluster.Spec.Shoot = runtime.RawExtension{Raw: encoded}
	}
}
