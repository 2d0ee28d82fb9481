package rollback

import (
	"context"
	"errors"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/releases"
)

// ErrLeft means that a ManagedResource no longer runs the release that its record lists it with.
var ErrLeft = errors.New("it no longer runs the release")

// Before prepares the return to the last healthy payload from before the ManagedResource took a release. That is not
// always its last healthy one, since a release may fail late.
func (s *Subject) Before(ctx context.Context, env *guard.Env, id v1alpha1.ReleaseID, took v1alpha1.ReleaseRollout) (Target, error) {
	if s.CreationTimestamp.After(took.At.Time) {
		return Target{}, RefusalError("it has been created anew since it took the release")
	}
	revision := s.History.LastHealthyUntil(took.Generation)
	if revision == nil {
		return Target{}, RefusalError("its history has no healthy revision from before the release")
	}
	if s.Has(revision) {
		return Target{}, ErrLeft
	}
	t, err := s.Prepare(ctx, revision)
	if current := s.History.Current(); err != nil || current.Generation == took.Generation+1 && current.Gap != history.Edited {
		return t, err
	}

	// The leader may have yet to notice what later rollouts have done. The release is still there if the way from the
	// target to the present would bring it.
	var brought []guard.Release
	if u := managedresource.Kind.Read(ctx, env, withPayload(s.ManagedResource, t.Payload), s.ManagedResource); u != nil {
		brought = u.Releases()
	}
	switch {
	case slices.ContainsFunc(brought, func(r guard.Release) bool {
		return r.Image == id.Image && r.Configuration == id.Configuration && releases.WorkloadOf(r.Release) == took.To
	}):
		return t, nil
	case id.Image != "" && len(brought) > 0:
		return t, ErrLeft
	default:
		// A later change alters the hash of a configuration, and payloads that cannot be read bring nothing.
		return t, RefusalError("it has had rollouts since, and there is no telling whether it still runs the release")
	}
}
