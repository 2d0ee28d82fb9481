package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Check gives some objects a condition from the health of one thing. Checks may share a condition type.
//
// +kubebuilder:validation:XValidation:rule="[has(self.object), has(self.managedResource), has(self.nodes)].filter(given, given).size() == 1",message="set one of object, managedResource and nodes"
type Check struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	// +kubebuilder:validation:MaxLength=63
	ConditionType string `json:"conditionType"`

	AttachTo Attachment `json:"attachTo"`

	// Object is any named object.
	// +optional
	Object *CheckedObject `json:"object,omitempty"`

	// ManagedResource is the name of one in the namespace of the object that gets the condition.
	// +optional
	ManagedResource string `json:"managedResource,omitempty"`

	// Nodes are all those of the namespace's shoot.
	// +optional
	Nodes *CheckedNodes `json:"nodes,omitempty"`

	// Precondition is a CEL expression over object, cluster and shoot. If it is false, the check counts as passed.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Precondition string `json:"precondition,omitempty"`

	// ErrorCodes give the condition Gardener error codes when the check is unhealthy.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	ErrorCodes []ErrorCodeMapping `json:"errorCodes,omitempty"`

	// ProgressingThreshold is how long the condition may be Progressing before it turns False. By default, for ever.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 10m, and not negative"
	ProgressingThreshold *metav1.Duration `json:"progressingThreshold,omitempty"`
}

// Attachment picks the objects that get a condition. They must match all that is set.
type Attachment struct {
	// Kind is ManagedResource, or a kind of extensions.gardener.cloud.
	// +kubebuilder:validation:Enum=ManagedResource;BackupBucket;BackupEntry;Bastion;ContainerRuntime;ControlPlane;DNSRecord;Extension;Infrastructure;Network;OperatingSystemConfig;Worker
	Kind string `json:"kind"`

	// Type is an extension resource's spec.type.
	// +optional
	Type string `json:"type,omitempty"`

	// +optional
	Name string `json:"name,omitempty"`

	// +optional
	Namespace string `json:"namespace,omitempty"`

	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// CheckedObject names an object in the seed or the shoot.
type CheckedObject struct {
	// Target is seed by default.
	// +optional
	// +kubebuilder:validation:Enum=seed;shoot
	Target string `json:"target,omitempty"`

	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`

	// Namespace is by default that of the object that gets the condition, or in the shoot kube-system.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// CheckedNodes has no settings.
type CheckedNodes struct{}

// ErrorCodeMapping gives a code to the details that match a pattern.
type ErrorCodeMapping struct {
	// Pattern is a regular expression in Go's syntax.
	// +kubebuilder:validation:MaxLength=1024
	Pattern string `json:"pattern"`

	// +kubebuilder:validation:Pattern=`^ERR_[A-Z_]+$`
	Code string `json:"code"`
}

// CustomHealth tells a kind's state with CEL expressions over object, or its metadata, spec and status. The first that
// is true counts, in the order inProgress, failed, current. If none is, the object is Progressing.
type CustomHealth struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	// +optional
	// +kubebuilder:validation:MaxLength=4096
	InProgress string `json:"inProgress,omitempty"`

	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Failed string `json:"failed,omitempty"`

	// +kubebuilder:validation:MaxLength=4096
	Current string `json:"current"`
}
