package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	// SeedReportName is the name of the one SeedReport in each seed's namespace.
	SeedReportName = "healthgate"
	// SeedNamespacePrefix and a seed's name make that namespace.
	SeedNamespacePrefix = "seed-"
	// ConditionAccepted on a SeedReport is False while the garden sets it aside.
	ConditionAccepted = "Accepted"
	// LabelShared is "true" on the Releases that have a verdict of the landscape. Seeds watch only those.
	LabelShared = "healthgate.dev/shared"
)

// SeedReport is a seed's evidence on releases, and its pre-flight results. It lies in the garden, in the namespace
// seed-NAME, and names no project and no cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Accepted",type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].reason`
// +kubebuilder:printcolumn:name="Renewed",type=date,JSONPath=`.spec.renewTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'healthgate'",message="the report must be named healthgate"
type SeedReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SeedReportSpec `json:"spec"`
	// +optional
	Status SeedReportStatus `json:"status,omitzero"`
}

// SeedReportSpec is written by the seed's leader.
type SeedReportSpec struct {
	// RenewTime is when it was last written.
	RenewTime metav1.Time `json:"renewTime"`
	// +optional
	// +listType=atomic
	Releases []ReportedRelease `json:"releases,omitempty"`
	// Omitted counts the releases that are left out, mostly for lack of room.
	// +optional
	Omitted int32 `json:"omitted,omitempty"`
	// Preflight is set while the seed runs the pre-flight checks.
	// +optional
	Preflight *PreflightReport `json:"preflight,omitempty"`
}

// ReportedRelease is a seed's own evidence on one release, and its verdict on that alone.
type ReportedRelease struct {
	v1alpha1.ReleaseID `json:",inline"`

	// +optional
	Fields      string                  `json:"fields,omitempty"`
	Verdict     v1alpha1.ReleaseVerdict `json:"verdict"`
	Counts      v1alpha1.ReleaseCounts  `json:"counts"`
	LastRollout metav1.Time             `json:"lastRollout"`
	// ClearedAt is the time up to which an operator has discarded the failures on this seed.
	// +optional
	ClearedAt metav1.Time `json:"clearedAt,omitzero"`
	// Trying is set while the release has no proven rollout.
	// +optional
	Trying *v1alpha1.Trying `json:"trying,omitempty"`
	// Rollouts are those that can count for or against the release, or with Sampled some of them.
	// +optional
	// +listType=atomic
	Rollouts []ReportedRollout `json:"rollouts,omitempty"`
	// +optional
	Sampled bool `json:"sampled,omitempty"`
}

// ReportedRollout is what a verdict needs of a ReleaseRollout. The fields of the same names mean the same.
type ReportedRollout struct {
	// Object is a hash of the ManagedResource's namespace and name.
	Object string `json:"object"`
	// Project is a hash of the project's namespace. For a namespace without a Shoot, such as that of a component that
	// runs once per seed, it is one of the seed and that namespace.
	Project          string `json:"project"`
	v1alpha1.Segment `json:",inline"`

	At metav1.Time `json:"at"`
	// +optional
	Generation int64                   `json:"generation,omitempty"`
	Outcome    v1alpha1.RolloutOutcome `json:"outcome"`
	// +optional
	State string `json:"state,omitempty"`
	// +optional
	FailedAt metav1.Time `json:"failedAt,omitzero"`
	// +optional
	BrokenAt metav1.Time `json:"brokenAt,omitzero"`
	// +optional
	Crashing bool `json:"crashing,omitempty"`
	// +optional
	Baseline int32 `json:"baseline,omitempty"`
	// PresentBaseline is how many of 1,000 clusters without the release are failing now.
	// +optional
	PresentBaseline int32 `json:"presentBaseline,omitempty"`
	// +optional
	InOutage bool `json:"inOutage,omitempty"`
	// +optional
	Left bool `json:"left,omitempty"`
	// +optional
	Final bool `json:"final,omitempty"`
}

// SeedReportStatus is written by the garden's leader.
type SeedReportStatus struct {
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SeedReportList is a list of SeedReports.
//
// +kubebuilder:object:root=true
type SeedReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SeedReport `json:"items"`
}
