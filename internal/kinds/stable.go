package kinds

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

// StableIn returns the built-in kinds that are generally available in Kubernetes 1.minor, in no order.
func StableIn(minor int) (stable []schema.GroupVersionKind) {
	for gvk := range builtIn.AllKnownTypes() {
		obj, _ := New(gvk)
		if _, isObject := obj.(metav1.Object); !isObject || version.CompareKubeAwareVersionStrings(gvk.Version, "v1") < 0 {
			continue
		}
		if dated, ok := obj.(interface{ APILifecycleIntroduced() (major, minor int) }); ok {
			if _, introduced := dated.APILifecycleIntroduced(); introduced > minor {
				continue
			}
		}
		stable = append(stable, gvk)
	}
	return stable
}
