// Package resourcemanager predicts what gardener-resource-manager does with one object of a payload. The differential
// test in test/e2e holds it against the real one.
package resourcemanager

import (
	"strconv"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Ignores reports whether the resource manager leaves a ManagedResource, or an object of a payload, as it is.
func Ignores(obj metav1.Object) bool {
	return isTrue(obj.GetAnnotations()[resourcesv1alpha1.Ignore])
}

// Releases reports whether an object of a payload has the mode Ignore, with which the resource manager no longer
// applies, tracks or deletes it.
func Releases(obj metav1.Object) bool {
	return obj.GetAnnotations()[resourcesv1alpha1.Mode] == resourcesv1alpha1.ModeIgnore
}

// SkipsHealthCheck reports whether the object's owner has opted out of health checks.
func SkipsHealthCheck(obj metav1.Object) bool {
	return obj.GetAnnotations()[resourcesv1alpha1.SkipHealthCheck] == "true"
}

// Keeps reports whether a live object stays when the payload drops it.
func Keeps(live *unstructured.Unstructured) bool {
	return isTrue(live.GetAnnotations()[resourcesv1alpha1.KeepObject]) ||
		holdsData(live) && isTrue(live.GetLabels()["resources.gardener.cloud/garbage-collectable-reference"])
}

// MayRecreate reports whether an update that is refused as invalid can be followed by a deletion and a new object.
func MayRecreate(sent, live *unstructured.Unstructured) bool {
	if isTrue(sent.GetAnnotations()[resourcesv1alpha1.DeleteOnInvalidUpdate]) {
		return true
	}
	immutable, _, _ := unstructured.NestedBool(live.Object, "immutable")
	return immutable && holdsData(live)
}

func holdsData(obj *unstructured.Unstructured) bool {
	kind := obj.GroupVersionKind().GroupKind()
	return kind == kinds.ConfigMap || kind == kinds.Secret
}

func isTrue(value string) bool {
	parsed, _ := strconv.ParseBool(value)
	return parsed
}
