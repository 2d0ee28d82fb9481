package kinds

import "k8s.io/apimachinery/pkg/runtime/schema"

// newestMinor is the Kubernetes 1.x of the Go types. A removal that they announce for a later one may be put off.
const newestMinor = 37

// removedWithoutType holds the removed APIs whose Go types are gone too, or are not linked in.
var removedWithoutType = map[schema.GroupVersionKind]int{
	{Group: "apiextensions.k8s.io", Version: "v1beta1", Kind: "CustomResourceDefinition"}: 22,
	{Group: "apiregistration.k8s.io", Version: "v1beta1", Kind: "APIService"}:             22,
	{Group: "autoscaling", Version: "v2beta1", Kind: "HorizontalPodAutoscaler"}:           25,
	{Group: "autoscaling", Version: "v2beta2", Kind: "HorizontalPodAutoscaler"}:           26,
	{Group: "batch", Version: "v2alpha1", Kind: "CronJob"}:                                21,
	{Group: "extensions", Version: "v1beta1", Kind: "PodSecurityPolicy"}:                  16,
	{Group: "policy", Version: "v1beta1", Kind: "PodSecurityPolicy"}:                      25,
}

// RemovedIn returns the first Kubernetes 1.x that no longer has a built-in kind in that version, or 0 if there is none
// so far.
func RemovedIn(gvk schema.GroupVersionKind) (minor int) {
	obj, _ := New(gvk)
	if beta, mortal := obj.(interface{ APILifecycleRemoved() (major, minor int) }); mortal {
		if _, minor = beta.APILifecycleRemoved(); minor <= newestMinor {
			return minor
		}
	}
	return removedWithoutType[gvk]
}

// IsServed reports whether a current Kubernetes can serve this built-in kind in this version.
func IsServed(gvk schema.GroupVersionKind) bool {
	_, ok := New(gvk)
	removed := RemovedIn(gvk)
	return ok && (removed == 0 || removed > oldestMinor)
}

// oldestMinor is the oldest Kubernetes 1.x that a cluster is assumed to run.
const oldestMinor = 30
