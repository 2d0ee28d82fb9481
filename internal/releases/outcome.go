package releases

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// Observation is how one cluster does on a release. The zero value says nothing.
type Observation struct {
	// Left is set if the cluster does not run the release, and is not about to.
	Left bool
	// State is empty if it is not known, or the release has not arrived.
	State health.State
}

// isOpen reports whether the rollout's outcome can still change.
func isOpen(r v1alpha1.ReleaseRollout) bool {
	return !r.Left && (r.Outcome == v1alpha1.OutcomePending || r.Outcome == v1alpha1.OutcomeBroken)
}

// advance moves an open rollout on by one observation.
func advance(r *v1alpha1.ReleaseRollout, seen Observation, now metav1.Time, grace time.Duration) {
	pending := r.Outcome == v1alpha1.OutcomePending
	switch was := health.State(r.State); {
	case seen.Left:
		r.Left = true
	case seen.State == "", seen.State == was:
	case was == health.Unhealthy && seen.State == health.Progressing:
		// A crash loop passes through this between two crashes.
	default:
		r.State, r.Since = string(seen.State), now
	}

	state, lasted := health.State(r.State), !r.Left && seen.State == health.State(r.State) && now.Sub(r.Since.Time) >= grace
	switch {
	case state == health.Healthy && lasted:
		r.Outcome, r.BrokenAt, r.InOutage = v1alpha1.OutcomeProven, metav1.Time{}, false
	case !pending:
	case state == health.Unhealthy && lasted && r.Before == string(health.Healthy):
		r.Outcome, r.BrokenAt = v1alpha1.OutcomeBroken, now
	case state == health.Unhealthy && lasted, state == health.Suspended, r.Left, now.Sub(r.At.Time) > keepQuiet:
		r.Outcome = v1alpha1.OutcomeNone
	}
}
