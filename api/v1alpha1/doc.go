// Package v1alpha1 holds what healthgate stores in a cluster: the HealthGatePolicy, and the annotations on the
// objects that it guards.
//
// +kubebuilder:object:generate=true
// +groupName=healthgate.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of HealthGatePolicy.
var GroupVersion = schema.GroupVersion{Group: "healthgate.dev", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &HealthGatePolicy{}, &HealthGatePolicyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
