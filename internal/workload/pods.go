package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/managedresources"
)

// Images returns the images of a workload's containers, sorted and once each.
func Images(obj *unstructured.Unstructured) []string {
	var images []string
	for _, container := range podspec.Containers(podspec.Of(obj)) {
		images = append(images, container.Image)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// References returns the objects that a workload's pods refer to.
func References(obj *unstructured.Unstructured) (refs []managedresources.Ref) {
	for _, need := range podspec.Needs(podspec.Of(obj)) {
		if need.Key == "" {
			refs = append(refs, RefOf(need, obj.GetNamespace()))
		}
	}
	return refs
}

// RefOf names the object that a pod in the namespace needs.
func RefOf(need podspec.Need, namespace string) managedresources.Ref {
	if kinds.IsClusterScoped(need.Kind) {
		namespace = ""
	}
	return managedresources.Ref{GroupVersionKind: need.Kind.WithVersion("v1"), Namespace: namespace, Name: need.Name}
}
