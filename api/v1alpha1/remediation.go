package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// AnnotationPause holds a Pause as JSON, on the paused object.
	AnnotationPause = "healthgate.dev/pause"
	// AnnotationNeverPause opts an object out of being paused, if it is "true".
	AnnotationNeverPause = "healthgate.dev/never-pause"
	// AnnotationSettledVersions on a Gardener Cluster holds, as JSON by pool, the versions that its machines last
	// settled on.
	AnnotationSettledVersions = "healthgate.dev/settled-versions"
)

// Remediation says how node remediation is paused while a cluster upgrades.
type Remediation struct {
	// Enabled pauses remediation during upgrades. Turning it off lifts healthgate's pauses, and does nothing more.
	// +optional
	// +kubebuilder:default=true
	Enabled *bool `json:"enabled,omitempty"`

	// Managed keeps a MachineHealthCheck for the workers and an alert on OpenShift.
	// +optional
	// +kubebuilder:default=false
	Managed bool `json:"managed"`

	// MaxPause is how long a pause may last, even if the upgrade has not ended.
	// +optional
	// +kubebuilder:default="6h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	MaxPause *metav1.Duration `json:"maxPause,omitempty"`

	// MaxStall is how long a machine may be down before the pause yields, so that the machine can be replaced and the
	// upgrade go on. It should be longer than the slowest reboot. It is 30m if it is not set.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	MaxStall *metav1.Duration `json:"maxStall,omitempty"`

	// GardenerMachines also pauses the health timeout of Gardener's machines.
	// +optional
	// +kubebuilder:default=false
	GardenerMachines bool `json:"gardenerMachines"`
}

// Pause records that healthgate has paused an object.
type Pause struct {
	// Upgrade tells one upgrade of a cluster from the next, in words.
	Upgrade string      `json:"upgrade"`
	Since   metav1.Time `json:"since"`
	// Restore is the value that the pause replaced, if there was one.
	Restore *bool `json:"restore,omitempty"`
	// Expired is set once the pause has been lifted after maxPause. It keeps the same upgrade from pausing again.
	Expired bool `json:"expired,omitempty"`
	// Preparing is set until the upgrade reaches the machines. The pause then starts anew.
	Preparing bool `json:"preparing,omitempty"`
	// YieldsTo names a machine that the upgrade waits for. The pause is lifted until that is back or replaced.
	YieldsTo string `json:"yieldsTo,omitempty"`
}

// PausedObject is an object that carries a Pause.
type PausedObject struct {
	// Kind includes the API group, as in MachineHealthCheck.cluster.x-k8s.io.
	Kind      string      `json:"kind"`
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	Upgrade   string      `json:"upgrade"`
	Since     metav1.Time `json:"since"`
	// Until is when the pause ends at the latest.
	Until metav1.Time `json:"until"`
	// +optional
	Expired bool `json:"expired,omitempty"`
	// YieldsTo names a machine that the upgrade waits for. The pause is lifted until that is back or replaced.
	// +optional
	YieldsTo string `json:"yieldsTo,omitempty"`
}
