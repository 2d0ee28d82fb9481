// Package kinds holds what is known about Kubernetes' built-in kinds without asking a cluster.
package kinds

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// Kinds that get special treatment in more than one place.
var (
	CustomResourceDefinition = schema.GroupKind{Group: apiextensionsv1.GroupName, Kind: "CustomResourceDefinition"}
	ConfigMap                = schema.GroupKind{Kind: "ConfigMap"}
	Namespace                = schema.GroupKind{Kind: "Namespace"}
	PersistentVolumeClaim    = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Pod                      = schema.GroupKind{Kind: "Pod"}
	ResourceQuota            = schema.GroupKind{Kind: "ResourceQuota"}
	Secret                   = schema.GroupKind{Kind: "Secret"}
	Service                  = schema.GroupKind{Kind: "Service"}
	ServiceAccount           = schema.GroupKind{Kind: "ServiceAccount"}
	DaemonSet                = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment               = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet               = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet              = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	CronJob                  = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Job                      = schema.GroupKind{Group: "batch", Kind: "Job"}
)

// The Gardener kinds that healthgate guards.
var (
	ManagedResource = schema.GroupVersionKind{Group: "resources.gardener.cloud", Version: "v1alpha1", Kind: "ManagedResource"}
	Shoot           = schema.GroupVersionKind{Group: "core.gardener.cloud", Version: "v1beta1", Kind: "Shoot"}
)

// Cluster is how a seed knows the Shoot of a namespace.
var Cluster = schema.GroupVersionKind{Group: "extensions.gardener.cloud", Version: "v1alpha1", Kind: "Cluster"}

// SeedReport is healthgate's own.
var SeedReport = schema.GroupVersionKind{Group: "healthgate.dev", Version: "v1alpha1", Kind: "SeedReport"}

var builtIn = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	utilruntime.Must(apiregistrationv1.AddToScheme(scheme))
	return scheme
}()

// New returns an empty value of a built-in kind's Go type.
func New(gvk schema.GroupVersionKind) (runtime.Object, bool) {
	obj, err := builtIn.New(gvk)
	return obj, err == nil
}

// IsBuiltIn reports whether the kind has a Go type in some version.
func IsBuiltIn(gk schema.GroupKind) bool { return len(builtIn.VersionsForGroupKind(gk)) > 0 }

// IsBuiltInGroup reports whether only Kubernetes itself can serve the group. A CRD's group needs a dot.
func IsBuiltInGroup(group string) bool {
	return !strings.Contains(group, ".") || builtIn.IsGroupRegistered(group)
}

// IsClusterScoped reports whether this is a built-in kind whose objects have no namespace.
func IsClusterScoped(gk schema.GroupKind) bool {
	return IsBuiltInGroup(gk.Group) && clusterScoped.Has(gk.Kind)
}

var clusterScoped = sets.New(
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
	"ClusterTrustBundle", "ComponentStatus", "CustomResourceDefinition", "DeviceClass", "DeviceTaintRule", "FlowSchema",
	"IPAddress", "IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume", "PriorityClass",
	"PriorityLevelConfiguration", "ResourcePoolStatusRequest", "ResourceSlice", "RuntimeClass", "ServiceCIDR",
	"StorageClass", "StorageVersion", "StorageVersionMigration", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
)
