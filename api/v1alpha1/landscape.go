package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GardenSettings is a seed's copy of what the garden's policy sets for all seeds.
type GardenSettings struct {
	// +optional
	MaxUnproven int32 `json:"maxUnproven,omitempty"`
	// +optional
	Blocked *Blocks `json:"blocked,omitempty"`
	// Preflight is set while the garden has the checks enabled.
	// +optional
	Preflight *Preflight `json:"preflight,omitempty"`
}

// Conclusion is a verdict with its details.
type Conclusion struct {
	Verdict         ReleaseVerdict `json:"verdict"`
	ReleaseFindings `json:",inline"`
}

// SharedVerdict is what the garden concludes from the reports of all seeds. Each seed keeps a copy.
type SharedVerdict struct {
	Conclusion `json:",inline"`

	// LastRollout is when a cluster on any seed last took the release.
	LastRollout metav1.Time `json:"lastRollout"`
	// FailingSince is set if the verdict rests on failures. Fewer than minBroken projects have failed after it, so a
	// clearance from then on lifts the verdict.
	// +optional
	FailingSince metav1.Time `json:"failingSince,omitzero"`
	// Seeds has an entry for each seed that reports the release. It is set in the garden only.
	// +optional
	// +listType=map
	// +listMapKey=name
	Seeds []SeedEvidence `json:"seeds,omitempty"`
	// Acquitted holds hashes of the last 300 failures that have turned out to be another release's. It is set in the
	// garden only.
	// +optional
	// +listType=atomic
	Acquitted []string `json:"acquitted,omitempty"`
	// Elsewhere sums up the Trying of all other seeds. It is set in a seed's copy only.
	// +optional
	Elsewhere *Trying `json:"elsewhere,omitempty"`
}

// SeedEvidence sums up how a release does on one seed.
type SeedEvidence struct {
	Name string `json:"name"`
	// Verdict is the seed's own, from its rollouts alone. Bad and Failing hold there, whatever the garden concludes.
	Verdict ReleaseVerdict `json:"verdict"`
	Counts  ReleaseCounts  `json:"counts"`
	// Decisive is set if the landscape's verdict is Bad, and rests on clusters of this seed too.
	// +optional
	Decisive bool `json:"decisive,omitempty"`
	// SetAside is set if the entry is from an earlier report, since the present one does not count or lacks the release.
	// +optional
	SetAside bool `json:"setAside,omitempty"`
	// Trying is set while the garden has a maxUnproven, and the release no proven rollout.
	// +optional
	Trying *Trying `json:"trying,omitempty"`
}

// Trying counts those that are on an unproven release.
type Trying struct {
	Clusters int32 `json:"clusters"`
	// Projects holds the hashes of up to 50.
	// +listType=atomic
	Projects []string `json:"projects"`
}
