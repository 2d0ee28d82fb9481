package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Releases tunes the rules known-bad-release and stage-not-reached.
//
// +kubebuilder:validation:XValidation:rule="!has(self.stages) || self.stages.size() == 0 || has(self.maxWait) && duration(self.maxWait) > self.stages.map(s, has(s.soak) ? duration(s.soak) : duration('0s')).sum()",message="stages need a maxWait that is longer than all their soaks together"
type Releases struct {
	// MinBroken is in how many projects, at least, a release must have failed before it is held.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	MinBroken int32 `json:"minBroken,omitempty"`

	// MaxUnproven caps how many projects may be on a release that has no proven rollout yet. 0 is no cap.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=50
	MaxUnproven int32 `json:"maxUnproven,omitempty"`

	// WatchFor is how long after a rollout a failure may still count against its release.
	// +optional
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 24h, and not negative"
	WatchFor *metav1.Duration `json:"watchFor,omitempty"`

	// Blocked lists what is denied whatever the evidence says.
	// +optional
	Blocked *Blocks `json:"blocked,omitempty"`

	// Stages lets Gardener's maintenance give a version to one group of Shoots after another.
	// +optional
	Stages *Stages `json:"stages,omitempty"`

	// MaxWait is how long the stages may hold back a version, or one Shoot's maintenance. They need it.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 336h, and more than 0"
	MaxWait *metav1.Duration `json:"maxWait,omitempty"`

	// MaintenanceUser is the user of a gardener-controller-manager that gardener-operator has not deployed.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	MaintenanceUser string `json:"maintenanceUser,omitempty"`
}

// Blocks is a list of blocked images and versions. Releases points to it, and so can still be compared with ==.
//
// +listType=atomic
// +kubebuilder:validation:MaxItems=200
type Blocks []Block

// Block names an image or a Kubernetes version. In both, * stands for any text.
//
// +kubebuilder:validation:XValidation:rule="has(self.image) != has(self.kubernetes)",message="set either image or kubernetes"
type Block struct {
	// Image is a container image by its tag or digest, or a machine image as name:version.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Kubernetes string `json:"kubernetes,omitempty"`
	// Provider limits the entry to the Shoots of one provider type.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Provider string `json:"provider,omitempty"`
	// Reason is shown to whoever is denied.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason"`
}

// ReleaseID is what makes two clusters' rollouts the same release.
type ReleaseID struct {
	// ManagedResource and Workload (Kind/name) are set for a container image or a configuration. Their names are
	// without pools, versions and random suffixes.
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
	// Configuration is the hash of a change to a pod template, or to the ConfigMaps that it uses.
	// +optional
	Configuration string `json:"configuration,omitempty"`
}

// ReleaseRecord is the evidence on one release. In a policy's status it is the summary of a Release if it has counts.
type ReleaseRecord struct {
	// Name is how denials and the command line call it.
	Name      string `json:"name"`
	ReleaseID `json:",inline"`

	// Verdict is what the leader last concluded.
	Verdict ReleaseVerdict `json:"verdict"`

	ReleaseFindings `json:",inline"`

	// LastRollout is when a cluster last took the release.
	LastRollout metav1.Time `json:"lastRollout"`

	// Rollouts are all of them, or a sample. A summary has only enough to show why a release is held.
	// +optional
	// +listType=atomic
	Rollouts []ReleaseRollout `json:"rollouts,omitempty"`
	// Archive sums up the others.
	// +optional
	Archive ReleaseArchive `json:"archive,omitzero"`

	// Cleared discards the evidence of the rollouts that had failed by then.
	// +optional
	Cleared *Clearance `json:"cleared,omitempty"`

	// Shared is the verdict on the rollouts of all seeds. A summary has it worked into its own.
	Shared *SharedVerdict `json:"-"`
}

// ReleaseFindings are the details that go with a verdict.
type ReleaseFindings struct {
	// Fields lists the paths that a change of configuration touches.
	// +optional
	Fields string `json:"fields,omitempty"`
	// +optional
	Counts *ReleaseCounts `json:"counts,omitempty"`
	// HeldIn limits the verdicts Bad and Failing to the clusters in any of these segments.
	// +optional
	// +listType=atomic
	HeldIn []Segment `json:"heldIn,omitempty"`
	// With names the releases that came in the same updates as this one wherever it failed. An update that lacks one
	// of them is not held.
	// +optional
	// +listType=atomic
	With []string `json:"with,omitempty"`
}

// ReleaseCounts counts clusters by outcome, and the projects that they belong to.
type ReleaseCounts struct {
	Proven  int32 `json:"proven"`
	Pending int32 `json:"pending"`
	Broken  int32 `json:"broken"`
	// Crashing are those, of any outcome but Broken, whose pods crash or cannot pull.
	Crashing       int32 `json:"crashing"`
	BrokenProjects int32 `json:"brokenProjects"`
	ProvenProjects int32 `json:"provenProjects"`
}

// Segment describes a cluster. With only one field set, it stands for all clusters that have that trait.
type Segment struct {
	// +optional
	Provider string `json:"provider,omitempty"`
	// Kubernetes is a minor version.
	// +optional
	Kubernetes string `json:"kubernetes,omitempty"`
	// Architecture lists those of the worker pools, with commas.
	// +optional
	Architecture string `json:"architecture,omitempty"`
}

// ReleaseRollout is one cluster's rollout of a release.
type ReleaseRollout struct {
	// Object is the ManagedResource or Shoot, as namespace/name.
	Object string `json:"object"`
	// To is the workload, as Kind/name.
	// +optional
	To string `json:"to,omitempty"`
	// Project is a hash of the project's namespace.
	Project string `json:"project"`
	Segment `json:",inline"`
	// At, Before and Generation are from the object's Rollout. Before is "Absent" if it was created on the release.
	At     metav1.Time `json:"at"`
	Before string      `json:"before"`
	// +optional
	Generation int64 `json:"generation,omitempty"`

	Outcome RolloutOutcome `json:"outcome"`
	// Worked is set once the cluster has been healthy on the release.
	// +optional
	Worked bool `json:"worked,omitempty"`
	// FailedAt is when it began to fail, and BrokenAt when it was found broken.
	// +optional
	FailedAt metav1.Time `json:"failedAt,omitzero"`
	// +optional
	BrokenAt metav1.Time `json:"brokenAt,omitzero"`
	// Crashing is set while its pods crash or cannot pull.
	// +optional
	Crashing bool `json:"crashing,omitempty"`
	// Baseline is how many of 1,000 clusters without the release had failed since At, when it broke or became final.
	// +optional
	Baseline int32 `json:"baseline,omitempty"`
	// InOutage is set if it broke while that was a tenth or more.
	// +optional
	InOutage bool `json:"inOutage,omitempty"`
	// Left is set if the cluster no longer runs the release.
	// +optional
	Left bool `json:"left,omitempty"`
	// Superseded is set if a later change of configuration may have undone this one.
	// +optional
	Superseded bool `json:"superseded,omitempty"`
	// Final is set once watchFor has passed.
	// +optional
	Final bool `json:"final,omitempty"`

	// State is the health that the leader has seen Since that time. It is empty until the release has arrived.
	// +optional
	State string `json:"state,omitempty"`
	// +optional
	Since metav1.Time `json:"since,omitzero"`
}

// ReleaseArchive sums up the rollouts that are not listed.
type ReleaseArchive struct {
	// Until is the time of the latest among them. A new leader takes up no rollout until then.
	// +optional
	Until metav1.Time `json:"until,omitzero"`
	// Proven counts those that were proven.
	// +optional
	Proven int32 `json:"proven,omitempty"`
	// Broken counts those that were broken.
	// +optional
	Broken int32 `json:"broken,omitempty"`
	// Unlisted counts all for which the list had no room.
	// +optional
	Unlisted int32 `json:"unlisted,omitempty"`
	// Projects holds up to 100 projects in which the release was proven when its record moved out of the policy.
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
	// OutcomeNone is that of a cluster that sleeps, was not healthy before, fails for another cause, or left the
	// release early.
	OutcomeNone RolloutOutcome = "None"
)

// ReleaseVerdict is what the evidence says of a release.
type ReleaseVerdict string

// The verdicts.
const (
	ReleaseUnproven ReleaseVerdict = "Unproven"
	ReleaseProven   ReleaseVerdict = "Proven"
	ReleaseBad      ReleaseVerdict = "Bad"
	// ReleaseFailing is one whose pods crash or cannot pull, and have not yet done so for the grace period.
	ReleaseFailing ReleaseVerdict = "Failing"
	// ReleaseSuspect would be bad, but for an outage at the same time.
	ReleaseSuspect ReleaseVerdict = "Suspect"
	// ReleaseCleared would be bad or suspect, but for an operator's word.
	ReleaseCleared ReleaseVerdict = "Cleared"
)
