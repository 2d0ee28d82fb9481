package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// podSpecPaths holds the kinds that run pods.
var podSpecPaths = map[schema.GroupKind][]string{
	kinds.CronJob:     {"spec", "jobTemplate", "spec", "template", "spec"},
	kinds.DaemonSet:   {"spec", "template", "spec"},
	kinds.Deployment:  {"spec", "template", "spec"},
	kinds.Job:         {"spec", "template", "spec"},
	kinds.Pod:         {"spec"},
	kinds.ReplicaSet:  {"spec", "template", "spec"},
	kinds.StatefulSet: {"spec", "template", "spec"},
}

// podSpec returns a workload's pod spec, or as much of it as is valid.
func podSpec(obj *unstructured.Unstructured) *corev1.PodSpec {
	var spec corev1.PodSpec
	if _, content := Template(obj); content != nil {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &spec) // object-invalid reports this.
	}
	return &spec
}

// Template returns the metadata and the spec of a workload's pods, as the manifest has them. They must not be changed.
func Template(obj *unstructured.Unstructured) (metadata, spec map[string]any) {
	path := podSpecPaths[obj.GroupVersionKind().GroupKind()]
	if path == nil {
		return nil, nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path[:len(path)-1]...)
	template, _ := value.(map[string]any)
	metadata, _ = template["metadata"].(map[string]any)
	spec, _ = template["spec"].(map[string]any)
	return metadata, spec
}

// Images returns the images of a workload's containers, sorted and once each.
func Images(obj *unstructured.Unstructured) []string {
	var images []string
	spec := podSpec(obj)
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		images = append(images, container.Image)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// References returns what a workload's pods need in order to start, by kind and name.
func References(obj *unstructured.Unstructured) []managedresources.Ref {
	spec := podSpec(obj)
	r := referenceList{namespace: obj.GetNamespace()}
	r.add("ServiceAccount", cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default"))
	for _, secret := range spec.ImagePullSecrets {
		r.add("Secret", secret.Name)
	}
	for _, claim := range spec.ResourceClaims {
		r.add("ResourceClaim", ptr.Deref(claim.ResourceClaimName, ""))
		r.add("ResourceClaimTemplate", ptr.Deref(claim.ResourceClaimTemplateName, ""))
	}
	for _, volume := range spec.Volumes {
		r.addVolume(volume.VolumeSource)
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		r.addEnvironment(container)
	}
	r.namespace = ""
	r.add("PriorityClass", spec.PriorityClassName)
	r.add("RuntimeClass", ptr.Deref(spec.RuntimeClassName, ""))
	return r.refs
}

type referenceList struct {
	namespace string
	refs      []managedresources.Ref
}

func (r *referenceList) add(kind, name string) {
	if name != "" {
		r.refs = append(r.refs, managedresources.Ref{GroupVersionKind: schema.GroupVersionKind{Kind: kind}, Namespace: r.namespace, Name: name})
	}
}

// orZero lets an unset source be read as one with an empty name.
func orZero[T any](source *T) T { return ptr.Deref(source, *new(T)) }

func (r *referenceList) addVolume(volume corev1.VolumeSource) {
	r.add("ConfigMap", orZero(volume.ConfigMap).Name)
	r.add("Secret", orZero(volume.Secret).SecretName)
	r.add("Secret", orZero(orZero(volume.CSI).NodePublishSecretRef).Name)
	r.add("PersistentVolumeClaim", orZero(volume.PersistentVolumeClaim).ClaimName)
	for _, source := range orZero(volume.Projected).Sources {
		r.add("ConfigMap", orZero(source.ConfigMap).Name)
		r.add("Secret", orZero(source.Secret).Name)
	}
}

func (r *referenceList) addEnvironment(container corev1.Container) {
	for _, source := range container.EnvFrom {
		r.add("ConfigMap", orZero(source.ConfigMapRef).Name)
		r.add("Secret", orZero(source.SecretRef).Name)
	}
	for _, variable := range container.Env {
		r.add("ConfigMap", orZero(orZero(variable.ValueFrom).ConfigMapKeyRef).Name)
		r.add("Secret", orZero(orZero(variable.ValueFrom).SecretKeyRef).Name)
	}
}
