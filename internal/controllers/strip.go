package controllers

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
)

// strip leaves of an object what the reconcilers read. What they compute from it must not change.
func strip(cached any) (any, error) {
	if obj, ok := cached.(client.Object); ok {
		obj.SetManagedFields(nil)
	}
	switch obj := cached.(type) {
	case *appsv1.DaemonSet:
		stripMetadata(&obj.ObjectMeta)
		obj.Spec = appsv1.DaemonSetSpec{UpdateStrategy: obj.Spec.UpdateStrategy}
	case *appsv1.Deployment:
		stripMetadata(&obj.ObjectMeta)
		obj.Spec = appsv1.DeploymentSpec{Replicas: obj.Spec.Replicas, Paused: obj.Spec.Paused}
		for i := range obj.Status.Conditions {
			obj.Status.Conditions[i].Message = ""
		}
	case *appsv1.StatefulSet:
		stripMetadata(&obj.ObjectMeta)
		obj.Spec = appsv1.StatefulSetSpec{Replicas: obj.Spec.Replicas, UpdateStrategy: obj.Spec.UpdateStrategy}
	case *batchv1.CronJob:
		stripMetadata(&obj.ObjectMeta)
		obj.Spec = batchv1.CronJobSpec{Suspend: obj.Spec.Suspend}
	case *batchv1.Job:
		stripMetadata(&obj.ObjectMeta)
		obj.Spec = batchv1.JobSpec{Suspend: obj.Spec.Suspend}
	case *corev1.Namespace:
		labels := only(obj.Labels, isOurs)
		stripMetadata(&obj.ObjectMeta)
		obj.Labels = labels
	case *resourcesv1alpha1.ManagedResource:
		stripManagedResource(obj)
	case *gardencorev1beta1.Shoot:
		stripShoot(obj)
	case *extensionsv1alpha1.Cluster:
		stripCluster(obj)
	case *unstructured.Unstructured:
		if obj.GroupVersionKind().Group == extensionsv1alpha1.SchemeGroupVersion.Group {
			obj.SetAnnotations(nil)
			keepOnly(obj, "spec", "type")
			keepOnly(obj, "status", "conditions")
		}
	}
	return cached, nil
}

func isOurs(key string) bool { return strings.HasPrefix(key, "healthgate.dev/") }

func isRead(annotation string) bool {
	return isOurs(annotation) || annotation == resourcesv1alpha1.Ignore || annotation == resourcesv1alpha1.Mode || annotation == resourcesv1alpha1.SkipHealthCheck
}

// only returns a new map, or none, since a map does not shrink.
func only(entries map[string]string, wanted func(string) bool) (kept map[string]string) {
	for key, value := range entries {
		if !wanted(key) {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[shared.text(key)] = value
	}
	return kept
}

func stripMetadata(m *metav1.ObjectMeta) {
	*m = metav1.ObjectMeta{
		Name: m.Name, Namespace: shared.text(m.Namespace), UID: m.UID, ResourceVersion: m.ResourceVersion, Generation: m.Generation,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp, Annotations: only(m.Annotations, isRead),
	}
}

func stripManagedResource(mr *resourcesv1alpha1.ManagedResource) {
	labels := mr.Labels // The policy's checks select by them.
	stripMetadata(&mr.ObjectMeta)
	mr.Labels, mr.Spec.InjectLabels, mr.Status.SecretsDataChecksum = shared.set(labels), shared.set(mr.Spec.InjectLabels), nil
	mr.Status.Conditions = shared.conditions(mr.Status.Conditions)

	var kept []resourcesv1alpha1.ObjectReference
	for i, entry := range mr.Status.Resources {
		gvk := entry.GroupVersionKind()
		// A list that is empty says that nothing was applied yet.
		if gate.RunsPods(gvk.GroupKind()) || !kinds.IsBuiltInGroup(gvk.Group) || len(kept) == 0 && i == len(mr.Status.Resources)-1 {
			kept = append(kept, resourcesv1alpha1.ObjectReference{Annotations: only(entry.Annotations, isRead), ObjectReference: corev1.ObjectReference{
				APIVersion: shared.text(entry.APIVersion), Kind: shared.text(entry.Kind), Namespace: shared.text(entry.Namespace), Name: shared.text(entry.Name),
			}})
		}
	}
	mr.Status.Resources = slices.Clone(kept)
}

//nolint:staticcheck // Stored Shoots may still have only the deprecated name of their profile.
func stripShoot(shoot *gardencorev1beta1.Shoot) {
	stripMetadata(&shoot.ObjectMeta)
	spec, status := shoot.Spec, shoot.Status
	// The kubelet's settings matter only in an update, and the reconcilers ask about none that changes them.
	shoot.Spec = gardencorev1beta1.ShootSpec{
		CloudProfile: spec.CloudProfile, CloudProfileName: spec.CloudProfileName, Hibernation: spec.Hibernation, SeedName: spec.SeedName,
		Kubernetes: gardencorev1beta1.Kubernetes{Version: spec.Kubernetes.Version},
		Provider:   gardencorev1beta1.Provider{Type: spec.Provider.Type, Workers: make([]gardencorev1beta1.Worker, len(spec.Provider.Workers))},
	}
	for i, pool := range spec.Provider.Workers {
		if pool.Kubernetes != nil {
			pool.Kubernetes = &gardencorev1beta1.WorkerKubernetes{Version: pool.Kubernetes.Version}
		}
		shoot.Spec.Provider.Workers[i] = gardencorev1beta1.Worker{
			Name: pool.Name, Maximum: pool.Maximum, UpdateStrategy: pool.UpdateStrategy, Kubernetes: pool.Kubernetes, Machine: gardencorev1beta1.Machine{Image: pool.Machine.Image},
		}
	}
	shoot.Status = gardencorev1beta1.ShootStatus{
		Conditions: shared.conditions(status.Conditions), Constraints: shared.conditions(status.Constraints), Credentials: status.Credentials,
		IsHibernated: status.IsHibernated, LastErrors: status.LastErrors, LastOperation: status.LastOperation,
		ObservedGeneration: status.ObservedGeneration, SeedName: status.SeedName,
	}
}

// stripCluster leaves a Shoot that does not decode as it is, so that its reader meets the error.
func stripCluster(cluster *extensionsv1alpha1.Cluster) {
	stripMetadata(&cluster.ObjectMeta)
	cluster.Spec = extensionsv1alpha1.ClusterSpec{Shoot: cluster.Spec.Shoot}
	var shoot gardencorev1beta1.Shoot
	if utiljson.Unmarshal(cluster.Spec.Shoot.Raw, &shoot) != nil {
		return
	}
	stripShoot(&shoot)
	shoot.Annotations, shoot.Spec.Provider.Workers, shoot.Status.Conditions, shoot.Status.Constraints = nil, nil, nil, nil
	if encoded, err := json.Marshal(shoot); err == nil {
		cluster.Spec.Shoot = runtime.RawExtension{Raw: encoded}
	}
}

func keepOnly(obj *unstructured.Unstructured, section, field string) {
	if content, ok := obj.Object[section].(map[string]any); ok {
		maps.DeleteFunc(content, func(key string, _ any) bool { return key != field })
	}
}
