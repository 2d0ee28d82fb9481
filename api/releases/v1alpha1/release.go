// Package v1alpha1 holds the kinds Release and SeedReport. They have a package of their own, because the name Release
// is taken in the main API package by an entry of the stamp.
//
// +kubebuilder:object:generate=true
// +groupName=healthgate.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// ConditionComplete on a Release is False once it has had more rollouts than it can list.
const ConditionComplete = "Complete"

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(v1alpha1.GroupVersion, &Release{}, &ReleaseList{}, &SeedReport{}, &SeedReportList{})
	metav1.AddToGroupVersion(scheme, v1alpha1.GroupVersion)
	return nil
}

// Release holds the evidence and the verdict on one image, version or change of configuration. The evidence cannot be
// computed anew, so status is no subresource: it is created, backed up and restored with the object.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Verdict",type=string,JSONPath=`.status.verdict`
// +kubebuilder:printcolumn:name="Proven",type=integer,JSONPath=`.status.counts.proven`
// +kubebuilder:printcolumn:name="Pending",type=integer,JSONPath=`.status.counts.pending`
// +kubebuilder:printcolumn:name="Broken",type=integer,JSONPath=`.status.counts.broken`
// +kubebuilder:printcolumn:name="Release",type=string,JSONPath=`.status.description`
// +kubebuilder:printcolumn:name="Workload",type=string,JSONPath=`.spec.workload`,priority=1
// +kubebuilder:printcolumn:name="Complete",type=string,JSONPath=`.status.conditions[?(@.type=="Complete")].status`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Release struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ReleaseSpec `json:"spec"`
	// +optional
	Status ReleaseStatus `json:"status,omitzero"`
}

// ReleaseSpec says which release it is. Only cleared is for an operator to set.
type ReleaseSpec struct {
	v1alpha1.ReleaseID `json:",inline"`

	// Cleared discards the evidence of the rollouts that had failed by then.
	// +optional
	Cleared *v1alpha1.Clearance `json:"cleared,omitempty"`
}

// ReleaseStatus is what the leader has seen and concluded.
type ReleaseStatus struct {
	// Description is the image, the version, or the fields that a change of configuration touches.
	// +optional
	Description string `json:"description,omitempty"`
	// Verdict is the one in force here.
	// +optional
	Verdict v1alpha1.ReleaseVerdict `json:"verdict,omitempty"`

	v1alpha1.ReleaseFindings `json:",inline"`

	// Shared is the verdict on the rollouts of all seeds, and Own that on this cluster's. Both are set or neither.
	// +optional
	Shared *v1alpha1.SharedVerdict `json:"shared,omitempty"`
	// +optional
	Own *v1alpha1.Conclusion `json:"own,omitempty"`

	// Cleared is the spec's value that the verdict takes into account.
	// +optional
	Cleared *v1alpha1.Clearance `json:"cleared,omitempty"`
	// LastRollout is when a cluster here last took the release.
	// +optional
	LastRollout metav1.Time `json:"lastRollout,omitzero"`
	// Rollouts are all of them, or a sample if there are too many.
	// +optional
	// +listType=atomic
	Rollouts []v1alpha1.ReleaseRollout `json:"rollouts,omitempty"`
	// Archive sums up the others.
	// +optional
	Archive v1alpha1.ReleaseArchive `json:"archive,omitzero"`

	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ReleaseList is a list of Releases.
//
// +kubebuilder:object:root=true
type ReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Release `json:"items"`
}
