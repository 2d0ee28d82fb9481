// Package podspec reads the pod template of a workload, and tells what its pods need in order to start.
package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
)

// templatePaths holds the kinds that run pods. A Pod is its own template.
var templatePaths = map[schema.GroupKind][]string{
	kinds.CronJob:     {"spec", "jobTemplate", "spec", "template"},
	kinds.DaemonSet:   {"spec", "template"},
	kinds.Deployment:  {"spec", "template"},
	kinds.Job:         {"spec", "template"},
	kinds.Pod:         {},
	kinds.ReplicaSet:  {"spec", "template"},
	kinds.StatefulSet: {"spec", "template"},
}

// IsIn reports whether objects of the kind have a pod spec.
func IsIn(kind schema.GroupKind) bool { return templatePaths[kind] != nil }

// Template returns the metadata and the spec of a workload's pods, as the manifest has them. They must not be changed.
func Template(obj *unstructured.Unstructured) (metadata, spec map[string]any) {
	path := templatePaths[obj.GroupVersionKind().GroupKind()]
	if path == nil {
		return nil, nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	template, _ := value.(map[string]any)
	metadata, _ = template["metadata"].(map[string]any)
	spec, _ = template["spec"].(map[string]any)
	return metadata, spec
}

// Of returns the spec of a workload's pods, or as much of it as is valid.
func Of(obj *unstructured.Unstructured) *corev1.PodSpec {
	var spec corev1.PodSpec
	if _, content := Template(obj); content != nil {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &spec) // object-invalid reports this.
	}
	// A StatefulSet's claim template takes the place of a volume of the same name.
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "volumeClaimTemplates")
	claims, _ := value.([]any)
	claimed := make(map[string]bool, len(claims))
	for _, claim := range claims {
		content, _ := claim.(map[string]any)
		name, _, _ := unstructured.NestedString(content, "metadata", "name")
		claimed[name] = true
	}
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return claimed[v.Name] })
	return &spec
}

// Labels returns those that a workload's template gives its pods.
func Labels(obj *unstructured.Unstructured) map[string]string { return textMap(obj, "labels") }

// Annotations returns those that a workload's template gives its pods.
func Annotations(obj *unstructured.Unstructured) map[string]string {
	return textMap(obj, "annotations")
}

func textMap(obj *unstructured.Unstructured, field string) map[string]string {
	metadata, _ := Template(obj)
	entries, _, _ := unstructured.NestedNullCoercingStringMap(metadata, field)
	return entries
}

// Selects reports whether a workload counts a pod with those labels as its own. One without a selector goes by the
// labels of its template.
func Selects(obj *unstructured.Unstructured, pod labels.Set) bool {
	own, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "selector", "matchLabels")
	if len(own) == 0 {
		own = Labels(obj)
	}
	return labels.SelectorFromValidatedSet(own).Matches(pod)
}

// Containers returns the init containers and the others.
func Containers(spec *corev1.PodSpec) []corev1.Container {
	return slices.Concat(spec.InitContainers, spec.Containers)
}

// IsIdle reports whether a workload starts no pods from its template for now.
func IsIdle(obj *unstructured.Unstructured) bool {
	replicas, scaled, _ := unstructured.NestedNumberAsFloat64(obj.Object, "spec", "replicas")
	paused, _, _ := unstructured.NestedBool(obj.Object, "spec", "paused")
	suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return scaled && replicas == 0 || paused || suspended
}

// RunsOnce reports whether the kind's pods are not replaced once they have done their work.
func RunsOnce(kind schema.GroupKind) bool { return kind == kinds.Job || kind == kinds.Pod }
