package resourcemanager

import (
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// OriginOf returns the ManagedResource that has last applied a live object. The annotation is "NAMESPACE/NAME", with
// "CLUSTER:" before it if the resource manager has a cluster identity. That is left out, since it changes when a control
// plane moves to another seed.
func OriginOf(live metav1.Object) (_ types.NamespacedName, ok bool) {
	origin := live.GetAnnotations()[resourcesv1alpha1.OriginAnnotation]
	namespace, name, _ := strings.Cut(origin[strings.LastIndex(origin, ":")+1:], "/")
	if len(content.IsDNS1123Label(namespace))+len(content.IsDNS1123Subdomain(name)) > 0 {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, true
}
