package releases

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

const (
	// absent is a rollout's Before if its object was created on the release.
	absent = "Absent"
	// settleWithin is how long a rollout may stay pending.
	settleWithin = 24 * time.Hour
)

// Observation is how one cluster does on a release. The zero value says nothing.
type Observation struct {
	// Left is set if the cluster does not run the release, and is not about to.
	Left bool
	// State is empty if it is not known, or the release has not arrived.
	State health.State
	// Crashing is set if it is Unhealthy with pods that crash or cannot pull.
	Crashing bool
}

// OtherCause is the observation of a failure that says nothing about the release.
var OtherCause = Observation{State: health.Unknown}

// isOpen reports whether the rollout's outcome can still change.
func isOpen(r *v1alpha1.ReleaseRollout) bool {
	return !r.Left && r.Outcome != v1alpha1.OutcomeNone && (!r.Final || r.Outcome == v1alpha1.OutcomeBroken)
}

// canCondemn reports whether the cluster was healthy before it took the release, on this try or an earlier one.
func canCondemn(r *v1alpha1.ReleaseRollout) bool {
	return r.Before == string(health.Healthy) || r.Outcome == v1alpha1.OutcomeBroken
}

// advance moves an open rollout on by one observation.
func advance(r *v1alpha1.ReleaseRollout, seen Observation, now metav1.Time, spec *v1alpha1.PolicySpec) {
	if seen.Left || r.Superseded && seen.State == health.Healthy {
		// Whoever takes a crashing release back within the grace period must not thereby clear it.
		if r.Crashing && canCondemn(r) {
			breaks(r, now)
		}
		leave(r)
		return
	}
	note(r, seen, now)

	state := health.State(r.State)
	lasted := seen.State == state && now.Sub(r.Since.Time) >= spec.GracePeriod.Duration
	switch {
	case lasted && state == health.Healthy:
		r.Outcome, r.FailedAt, r.BrokenAt, r.Baseline, r.InOutage = v1alpha1.OutcomeProven, metav1.Time{}, metav1.Time{}, 0, false
	case lasted && state == health.Unhealthy && canCondemn(r):
		breaks(r, now)
	case r.Outcome != v1alpha1.OutcomePending:
	case lasted && state != health.Progressing && state != "", state == health.Suspended, now.Sub(r.At.Time) > settleWithin:
		r.Outcome, r.Crashing = v1alpha1.OutcomeNone, false
	}
	if r.Outcome == v1alpha1.OutcomeProven && now.Sub(r.At.Time) >= spec.Releases.WatchFor.Duration {
		r.Final, r.Crashing = true, false
	}
}

// note records the state, and since when the rollout has been failing.
func note(r *v1alpha1.ReleaseRollout, seen Observation, now metav1.Time) {
	was := health.State(r.State)
	// A crash loop passes through Progressing between two crashes.
	if seen.State == "" || r.Crashing && seen.State == health.Progressing {
		return
	}
	if seen.State != was {
		r.State, r.Since = string(seen.State), now
	}
	r.Worked = r.Worked || seen.State == health.Healthy
	r.Crashing = seen.State == health.Unhealthy && (r.Crashing || seen.Crashing)
	switch {
	case r.Outcome == v1alpha1.OutcomeBroken:
	case seen.State == health.Unhealthy:
		r.FailedAt = r.Since
	default:
		r.FailedAt = metav1.Time{}
	}
}

func breaks(r *v1alpha1.ReleaseRollout, now metav1.Time) {
	if r.Outcome != v1alpha1.OutcomeBroken {
		r.Outcome, r.BrokenAt = v1alpha1.OutcomeBroken, now
	}
}

func leave(r *v1alpha1.ReleaseRollout) {
	if r.Left, r.Crashing = true, false; r.Outcome == v1alpha1.OutcomePending {
		r.Outcome = v1alpha1.OutcomeNone
	}
}

// acquit takes back a failure that has turned out to be another release's.
func acquit(r *v1alpha1.ReleaseRollout) {
	r.Outcome, r.Crashing, r.FailedAt, r.BrokenAt = v1alpha1.OutcomeNone, false, metav1.Time{}, metav1.Time{}
}

// isCleared reports whether an operator has discarded the rollout's failure.
func isCleared(cleared *v1alpha1.Clearance, r *v1alpha1.ReleaseRollout) bool {
	return cleared != nil && hasFailed(r) && !failedAt(r).After(cleared.At.Time)
}

// hasFailed reports whether the rollout is broken, or on its way there.
func hasFailed(r *v1alpha1.ReleaseRollout) bool {
	return r.Outcome == v1alpha1.OutcomeBroken || !r.FailedAt.IsZero()
}

// failedAt falls back on BrokenAt, which is all that a record of format version 1 has.
func failedAt(r *v1alpha1.ReleaseRollout) time.Time {
	if r.FailedAt.IsZero() {
		return r.BrokenAt.Time
	}
	return r.FailedAt.Time
}
