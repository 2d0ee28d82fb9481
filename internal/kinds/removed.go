package kinds

import (
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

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

// Lifecycle is what Kubernetes has announced for an alpha or beta API.
type Lifecycle struct {
	// Deprecated and Removed are Kubernetes 1.x. Both are 0 for an API that stays.
	Deprecated, Removed int
	// Replacement is empty if there is none yet.
	Replacement schema.GroupVersion
}

// LifecycleOf goes by the Go types, and so includes removals that are yet to come.
func LifecycleOf(gvk schema.GroupVersionKind) Lifecycle {
	obj, _ := New(gvk)
	mortal, ok := obj.(interface {
		APILifecycleDeprecated() (major, minor int)
		APILifecycleRemoved() (major, minor int)
	})
	if !ok {
		if removed := removedWithoutType[gvk]; removed > 0 {
			return Lifecycle{Deprecated: removed, Removed: removed, Replacement: stableVersion(gvk.GroupKind())}
		}
		return Lifecycle{}
	}
	l := Lifecycle{Replacement: stableVersion(gvk.GroupKind())}
	_, l.Deprecated = mortal.APILifecycleDeprecated()
	_, l.Removed = mortal.APILifecycleRemoved()
	if replaced, ok := obj.(interface {
		APILifecycleReplacement() schema.GroupVersionKind
	}); ok && l.Replacement.Empty() {
		l.Replacement = replaced.APILifecycleReplacement().GroupVersion()
	}
	return l
}

// stableVersion returns the newest that the kind has in its own group, if any.
func stableVersion(kind schema.GroupKind) schema.GroupVersion {
	for _, version := range []string{"v2", "v1"} {
		if gvk := kind.WithVersion(version); builtIn.Recognizes(gvk) {
			return gvk.GroupVersion()
		}
	}
	return schema.GroupVersion{}
}

// WithRemovals lists the kinds of stored objects of which a version has been or will be removed, in a fixed order.
var WithRemovals = sync.OnceValue(func() []schema.GroupKind {
	found := map[schema.GroupKind]bool{}
	for gvk := range removedWithoutType {
		found[gvk.GroupKind()] = true
	}
	for gvk := range builtIn.AllKnownTypes() {
		obj, _ := New(gvk)
		if _, isObject := obj.(metav1.Object); isObject && LifecycleOf(gvk).Removed > 0 {
			found[gvk.GroupKind()] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
})

// RemovedIn returns the first Kubernetes 1.x that no longer has a built-in kind in that version, or 0 if there is none
// so far.
func RemovedIn(gvk schema.GroupVersionKind) (minor int) {
	if minor = LifecycleOf(gvk).Removed; minor > newestMinor {
		return 0
	}
	return minor
}

// IsServed reports whether a current Kubernetes can serve this built-in kind in this version.
func IsServed(gvk schema.GroupVersionKind) bool {
	_, ok := New(gvk)
	removed := RemovedIn(gvk)
	return ok && (removed == 0 || removed > oldestMinor)
}

// oldestMinor is the oldest Kubernetes 1.x that a cluster is assumed to run.
const oldestMinor = 30
