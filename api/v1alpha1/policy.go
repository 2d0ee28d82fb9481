package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// PolicyName is the name of the one HealthGatePolicy of a cluster.
	PolicyName = "default"
	// ConfigurationName is the name of both webhook configurations.
	ConfigurationName = "healthgate"
	// FieldManager marks healthgate's own writes, which its mutating webhooks need not see.
	FieldManager = "healthgate"
)

// HealthGatePolicy configures healthgate. Changes take effect at once.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=hgp
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Valid",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="the policy must be named default"
type HealthGatePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec PolicySpec `json:"spec"`

	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// PolicyStatus says whether the policy is in force, what is paused, and how releases have fared.
type PolicyStatus struct {
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// LastValid is the last spec that compiled. It stays in force while the present one does not.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	LastValid *PolicySpec `json:"lastValid,omitempty"`

	// Paused lists the objects that carry a pause, the oldest 200.
	// +optional
	// +listType=atomic
	Paused []PausedObject `json:"paused,omitempty"`

	// Releases sums up the 50 Releases that matter most.
	// +optional
	// +listType=atomic
	Releases []ReleaseRecord `json:"releases,omitempty"`

	// Versions says how far each version that a CloudProfile offers has come through the stages.
	// +optional
	// +listType=atomic
	Versions []StagedVersion `json:"versions,omitempty"`

	// Garden is what a seed has last read in the garden's policy. It is in force beside the spec.
	// +optional
	Garden GardenSettings `json:"garden,omitzero"`

	// ReportNamespace has the ConfigMap healthgate-report.
	// +optional
	ReportNamespace string `json:"reportNamespace,omitempty"`
}

// PolicySpec holds the settings.
type PolicySpec struct {
	// Mode applies to every rule that has no entry in rules. "off" is the kill switch, which no entry overrules:
	// healthgate removes its webhooks, lifts its pauses and stops writing.
	// +optional
	// +kubebuilder:default=enforce
	Mode Mode `json:"mode,omitempty"`

	// Rules sets the mode of single rules, by rule ID. "enforce" here also makes a rule deny that warns by default.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(id, id in ['payload-too-large', 'payload-undecodable', 'unknown-kind', 'unhealthy-rollout', 'dependency-unhealthy', 'known-bad-release', 'secret-missing', 'payload-duplicate', 'object-removed', 'reference-broken', 'ownership-conflict', 'immutable-field', 'object-invalid', 'api-warning', 'pods-refused', 'service-orphaned', 'drain-blocked', 'unhealthy-upgrade', 'unhealthy-node-roll', 'configuration-error', 'stage-not-reached', 'webhook-unavailable', 'api-removed', 'feature-removed', 'pods-unplaceable', 'downtime-expected', 'gardener-constraint'])",message="every key must be a rule ID, such as unhealthy-rollout"
	Rules map[RuleID]Mode `json:"rules,omitempty"`

	// GracePeriod is how long something must have been unhealthy before it holds a rollout.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5m, and not negative"
	GracePeriod *metav1.Duration `json:"gracePeriod,omitempty"`

	// MaxHold is how long ill health may hold a ManagedResource's rollouts or the replacement of a Shoot's nodes, and
	// how long a pre-flight finding may hold an update.
	// +optional
	// +kubebuilder:default="6h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 6h, and not negative"
	MaxHold *metav1.Duration `json:"maxHold,omitempty"`

	// SyncPeriod is how often conditions are computed anew when no watch has asked for it.
	// +optional
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s"
	SyncPeriod *metav1.Duration `json:"syncPeriod,omitempty"`

	// Checks give objects conditions from the health of other objects.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	Checks []Check `json:"checks,omitempty"`

	// CustomHealth tells the health of custom resources, in place of healthgate's assessment or of the conventions.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	CustomHealth []CustomHealth `json:"customHealth,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Releases Releases `json:"releases,omitzero"`

	// +optional
	// +kubebuilder:default={}
	Remediation Remediation `json:"remediation,omitzero"`

	// +optional
	// +kubebuilder:default={}
	Preflight Preflight `json:"preflight,omitzero"`
}

// Default fills in what is unset, with the values that the API server would use.
func (s *PolicySpec) Default() {
	if s.Mode == "" {
		s.Mode = ModeEnforce
	}
	if s.GracePeriod == nil {
		s.GracePeriod = &metav1.Duration{Duration: 5 * time.Minute}
	}
	if s.MaxHold == nil {
		s.MaxHold = &metav1.Duration{Duration: 6 * time.Hour}
	}
	if s.SyncPeriod == nil {
		s.SyncPeriod = &metav1.Duration{Duration: 30 * time.Second}
	}
	if s.Releases.MinBroken == 0 {
		s.Releases.MinBroken = 3
	}
	if s.Releases.WatchFor == nil {
		s.Releases.WatchFor = &metav1.Duration{Duration: 24 * time.Hour}
	}
	if s.Remediation.Enabled == nil {
		s.Remediation.Enabled = new(true)
	}
	if s.Remediation.MaxPause == nil {
		s.Remediation.MaxPause = &metav1.Duration{Duration: 6 * time.Hour}
	}
	if s.Preflight.Period == nil {
		s.Preflight.Period = &metav1.Duration{Duration: 10 * time.Minute}
	}
}

// HealthGatePolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type HealthGatePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HealthGatePolicy `json:"items"`
}
