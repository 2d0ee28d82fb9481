package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ErrorUpgradeNotReady is the error code of a constraint UpgradeReady that is False. Gardener's dashboard shows a
// constraint only if it has a code. Gardener itself does not know this one, and so does nothing about it.
const ErrorUpgradeNotReady = "ERR_UPGRADE_NOT_READY"

// Preflight has the seeds look inside their shoots for what an upgrade would break.
type Preflight struct {
	// Enabled switches the checks on: in a seed's policy for that seed, and in the garden's for all seeds.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Period is how often a shoot is checked. One with a finding is checked five times as often.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('5s')",message="must be a duration of at least 5s"
	Period *metav1.Duration `json:"period,omitempty"`
}
