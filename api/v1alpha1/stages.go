package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Stages is the order in which maintenance may give Shoots a new version. Releases points to it, and so can still be
// compared with ==.
//
// +listType=atomic
// +kubebuilder:validation:MaxItems=5
// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="every stage needs a name of its own"
// +kubebuilder:validation:XValidation:rule="self.all(s, has(s.purposes) || has(s.labels) || s.name == self[self.size() - 1].name)",message="only the last stage may select every Shoot: set purposes or labels"
// +kubebuilder:validation:XValidation:rule="self.size() == 0 || !has(self[self.size() - 1].soak)",message="the last stage takes no soak: set it on the stage in which a version is to soak"
type Stages []Stage

// Stage is a group of Shoots. A Shoot is in the first stage whose purposes and labels it matches.
type Stage struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Purposes are values of a Shoot's spec.purpose, of which it must have one.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:Enum=evaluation;testing;development;production;infrastructure
	Purposes []string `json:"purposes,omitempty"`

	// Labels must all be on the Shoot.
	// +optional
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && !key.matches('^[^/]{254,}'))",message="every key must be that of a label, such as example.com/canary"
	Labels map[string]LabelValue `json:"labels,omitempty"`

	// Soak is how long a version must have been healthy in this stage before it reaches the next. It counts as at least
	// the grace period.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 48h, and not negative"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Weekdays are the days, in UTC, on which maintenance may give this stage a new version. By default, all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	// +kubebuilder:validation:items:Enum=Monday;Tuesday;Wednesday;Thursday;Friday;Saturday;Sunday
	Weekdays []string `json:"weekdays,omitempty"`
}

// LabelValue is the value of a label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// StagedVersion is how far a Kubernetes or machine image version has come on one provider.
type StagedVersion struct {
	ReleaseID `json:",inline"`

	// Offered is when the leader first saw a CloudProfile offer it to maintenance. maxWait counts from then.
	Offered metav1.Time `json:"offered"`
	// Cleared is the time of the last clearance of its Release, which may be gone before the soak ends.
	// +optional
	Cleared metav1.Time `json:"cleared,omitzero"`
	// Stages lists those in which it has been healthy or has broken a Shoot.
	// +optional
	// +listType=atomic
	Stages []StageProgress `json:"stages,omitempty"`
}

// StageProgress is how a version has done in one stage.
type StageProgress struct {
	Name string `json:"name"`
	// Soaked is the time for which it was healthy before SoakingSince, which is set while more is being added.
	// +optional
	Soaked metav1.Duration `json:"soaked,omitzero"`
	// +optional
	SoakingSince metav1.Time `json:"soakingSince,omitzero"`
	// Projects is the most that have at one time had a Shoot that was healthy on it, or broken by it.
	Projects int32 `json:"projects"`
	// Broken has one Shoot for each project in which it broke any.
	// +optional
	// +listType=atomic
	Broken []BrokenShoot `json:"broken,omitempty"`
}

// BrokenShoot is one that failed on a version and has not recovered on it.
type BrokenShoot struct {
	// Object is namespace/name.
	Object string `json:"object"`
	// At is when it began to fail.
	At metav1.Time `json:"at"`
}
