package releases

import (
	"slices"
	"time"
	"unique"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// Member is one version of a ManagedResource or Shoot, as far as it gives evidence on releases.
type Member struct {
	// Object is namespace/name.
	Object string
	// Peers is the same for all that could take the same releases: an ID with only ManagedResource or Provider.
	Peers v1alpha1.ReleaseID
	Place

	Generation int64
	Created    time.Time
	// Stamp is its last rollout, if healthgate's webhook wrote it, and Brought the releases in it that count.
	Stamp   v1alpha1.Rollout
	Brought []Brought
	// Runs lists the releases that the object itself shows it to be on.
	Runs []v1alpha1.ReleaseID

	// State is the health of the whole object, and UnhealthySince its date if it is Unhealthy and has one.
	State          health.State
	UnhealthySince time.Time
}

// Place tells whose cluster it is, and which others are like it.
type Place struct {
	Project, Region string
	v1alpha1.Segment
}

// Brought is one release of a rollout.
type Brought struct {
	ID v1alpha1.ReleaseID
	// To is the workload as Kind/name, and Fields are those of a configuration.
	To, Fields string
}

// key stands for a ReleaseID in one word. A seed has thousands of members.
type key = unique.Handle[v1alpha1.ReleaseID]

// member is what the ledger remembers of an object.
type member struct {
	object          string
	peers           key
	project, region unique.Handle[string]
	segment         unique.Handle[v1alpha1.Segment]
	// on holds the releases that it runs, or has taken while their records were kept.
	on, taken []key

	// rolled is the time of its last rollout or its creation, and stamped the generation before it, or 0.
	rolled     time.Time
	stamped    int64
	generation int64
	state      health.State
	// fell is when it turned Unhealthy.
	fell time.Time
	// settled is when it was first healthy after it was rolled, or zero if it has not been.
	settled time.Time
	// version rises with each change that calls for a new look at its rollouts.
	version int
	gone    bool
}

func (m *member) isOn(release key) bool { return slices.Contains(m.on, release) }

// failsOnLastRollout reports whether a fault began before its last rollout had been healthy for the grace period.
func (m *member) failsOnLastRollout(now time.Time, grace time.Duration) bool {
	if m.state == health.Unhealthy {
		now = m.fell
	}
	return m.settled.IsZero() || now.Before(m.settled.Add(grace))
}

// isControl reports whether the member can show how clusters fare when nothing is done to them.
func (m *member) isControl() bool {
	return !m.settled.IsZero() && !m.gone && m.state != health.Suspended
}
