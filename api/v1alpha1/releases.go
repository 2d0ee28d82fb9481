package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Releases tunes the rule known-bad-release.
type Releases struct {
	// MinBroken is in how many projects a release must have broken a cluster before it is denied.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	MinBroken int32 `json:"minBroken,omitempty"`

	// MaxUnproven caps how many clusters may be on a release that has no proven rollout yet. 0 is no cap.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=50
	MaxUnproven int32 `json:"maxUnproven,omitempty"`
}

// ReleaseID is what makes two clusters' rollouts the same release.
type ReleaseID struct {
	// ManagedResource and Workload (Kind/name) are set for a container image.
	// +optional
	ManagedResource string `json:"managedResource,omitempty"`
	// +optional
	Workload string `json:"workload,omitempty"`
	// Provider is set for a version of a Shoot.
	// +optional
	Provider string `json:"provider,omitempty"`
	// Image is a container image, or a machine image as name:version.
	// +optional
	Image string `json:"image,omitempty"`
	// +optional
	Kubernetes string `json:"kubernetes,omitempty"`
}

// ReleaseRecord is the evidence on one release.
type ReleaseRecord struct {
	// Name is how denials and the command line call it.
	Name      string `json:"name"`
	ReleaseID `json:",inline"`

	// Verdict is what the leader last concluded.
	Verdict ReleaseVerdict `json:"verdict"`
	// LastRollout is when a cluster last took the release.
	LastRollout metav1.Time `json:"lastRollout"`

	// Rollouts are those that are recent, pending or broken.
	// +optional
	// +listType=atomic
	Rollouts []ReleaseRollout `json:"rollouts,omitempty"`
	// Archive sums up the others.
	// +optional
	Archive ReleaseArchive `json:"archive,omitzero"`

	// Cleared discards the evidence of the rollouts that had broken by then.
	// +optional
	Cleared *Clearance `json:"cleared,omitempty"`
}

// ReleaseRollout is one cluster's rollout of a release.
type ReleaseRollout struct {
	// Object is the ManagedResource or Shoot, as namespace/name.
	Object string `json:"object"`
	// Project is a hash of the project's namespace.
	Project string `json:"project"`
	// At, Before and Generation are from the object's Rollout.
	At     metav1.Time `json:"at"`
	Before string      `json:"before"`
	// +optional
	Generation int64 `json:"generation,omitempty"`

	Outcome RolloutOutcome `json:"outcome"`
	// BrokenAt is when it was found broken.
	// +optional
	BrokenAt metav1.Time `json:"brokenAt,omitzero"`
	// InOutage is set if clusters without the release failed at the same time.
	// +optional
	InOutage bool `json:"inOutage,omitempty"`
	// Left is set if the cluster no longer runs the release.
	// +optional
	Left bool `json:"left,omitempty"`

	// State is the health that the leader has seen Since that time. It is empty until the release has arrived.
	// +optional
	State string `json:"state,omitempty"`
	// +optional
	Since metav1.Time `json:"since,omitzero"`
}

// ReleaseArchive sums up rollouts that need no more watching.
type ReleaseArchive struct {
	// Until is the time of the latest among them. No rollout up to then is taken up again.
	// +optional
	Until metav1.Time `json:"until,omitzero"`
	// Proven counts those that were proven.
	// +optional
	Proven int32 `json:"proven,omitempty"`
	// Projects holds the first 100 of their projects.
	// +optional
	// +listType=atomic
	Projects []string `json:"projects,omitempty"`
}

// Clearance is an operator's word that a release is not to blame.
type Clearance struct {
	At metav1.Time `json:"at"`
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason"`
}

// RolloutOutcome is how a rollout went.
type RolloutOutcome string

// The outcomes.
const (
	OutcomePending RolloutOutcome = "Pending"
	OutcomeProven  RolloutOutcome = "Proven"
	OutcomeBroken  RolloutOutcome = "Broken"
	// OutcomeNone is that of a cluster that sleeps, was not healthy before, or left the release early.
	OutcomeNone RolloutOutcome = "None"
)

// ReleaseVerdict is what the evidence says of a release.
type ReleaseVerdict string

// The verdicts.
const (
	ReleaseUnproven ReleaseVerdict = "Unproven"
	ReleaseProven   ReleaseVerdict = "Proven"
	ReleaseBad      ReleaseVerdict = "Bad"
	// ReleaseSuspect would be bad, but for an outage at the same time.
	ReleaseSuspect ReleaseVerdict = "Suspect"
	// ReleaseCleared would be bad or suspect, but for an operator's word.
	ReleaseCleared ReleaseVerdict = "Cleared"
)
