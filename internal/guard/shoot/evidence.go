package shoot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/status"
)

// Stored implements guard.ReleaseUpdate.
func (u *update) Stored() client.Object {
	if u.Creates {
		return nil
	}
	return u.Old
}

// Place implements guard.ReleaseUpdate.
func (u *update) Place(context.Context) releases.Place { return PlaceOf(u.New) }

// PlaceOf returns the Shoot's project, region and segment.
func PlaceOf(shoot *gardencorev1beta1.Shoot) releases.Place {
	architectures := sets.New[string]()
	for _, worker := range shoot.Spec.Provider.Workers {
		architectures.Insert(ptr.Deref(worker.Machine.Architecture, v1beta1constants.ArchitectureAMD64))
	}
	segment := v1alpha1.Segment{Provider: shoot.Spec.Provider.Type, Architecture: strings.Join(sets.List(architectures), ",")}
	if version, err := semver.NewVersion(shoot.Spec.Kubernetes.Version); err == nil {
		segment.Kubernetes = fmt.Sprintf("%d.%d", version.Major(), version.Minor())
	}
	return releases.Place{Project: shoot.Namespace, Region: shoot.Spec.Region, Segment: segment}
}

func member(_ context.Context, env *guard.Env, obj client.Object) releases.Member {
	shoot := fromObject(obj)
	m := releases.Member{
		Object: guard.NameOf(shoot), Peers: v1alpha1.ReleaseID{Provider: shoot.Spec.Provider.Type}, Place: PlaceOf(shoot),
		Generation: shoot.Generation, Created: shoot.CreationTimestamp.Time, Stamp: env.OwnStamp(shoot), Runs: versionsOf(shoot),
		State: stateAsEvidence(shoot), UnhealthySince: failingSince(shoot),
	}
	for _, release := range m.Stamp.Brought {
		if id := releases.OnProvider(m.Peers.Provider, release); slices.Contains(m.Runs, id) {
			m.Brought = append(m.Brought, releases.Brought{ID: id})
		}
	}
	return m
}

// stateAsEvidence is Unknown for a failure that has another cause. It goes by lastErrors too, because gardenlet retries
// so soon that the state Error is rarely seen.
func stateAsEvidence(shoot *gardencorev1beta1.Shoot) health.State {
	switch state := health.Shoot(shoot).State; {
	case state == health.Suspended:
		return state
	case hasOtherCause(shoot):
		return health.Unknown
	case len(shoot.Status.LastErrors) > 0:
		return health.Unhealthy
	default:
		return state
	}
}

// failingSince is the oldest date on the Shoot's faults. An error carries that of its last occurrence.
func failingSince(shoot *gardencorev1beta1.Shoot) time.Time {
	since := status.FalseSince(shoot.Status.Conditions...)
	for _, e := range shoot.Status.LastErrors {
		if e.LastUpdateTime != nil {
			since = status.Earliest(since, e.LastUpdateTime.Time)
		}
	}
	return since
}

// hasOtherCause reports whether the Shoot fails with an error code, or on one of healthgate's denials in the seed. Each
// of Gardener's codes blames the user or the cloud provider.
func hasOtherCause(shoot *gardencorev1beta1.Shoot) bool {
	return slices.ContainsFunc(shoot.Status.LastErrors, func(e gardencorev1beta1.LastError) bool {
		return len(e.Codes) > 0 || strings.Contains(e.Description, v1alpha1.GroupVersion.Group+`" denied the request`)
	}) || slices.ContainsFunc(shoot.Status.Conditions, func(c gardencorev1beta1.Condition) bool {
		return c.Status != gardencorev1beta1.ConditionTrue && len(c.Codes) > 0
	})
}

func observe(_ context.Context, _ *guard.Env, obj client.Object, questions []releases.Question) []releases.Observation {
	seen := make([]releases.Observation, len(questions))
	for i, q := range questions {
		seen[i] = answer(fromObject(obj), q)
	}
	return seen
}

func answer(shoot *gardencorev1beta1.Shoot, q releases.Question) releases.Observation {
	switch state := stateAsEvidence(shoot); {
	case !runs(shoot, q.ID), shoot.DeletionTimestamp != nil:
		return releases.Observation{Left: true}
	case state == health.Unknown && !hasOtherCause(shoot):
		return releases.Observation{State: health.Progressing} // Its gardenlet does not report, or not yet.
	case state == health.Suspended, q.Worked, q.State == string(health.Unhealthy), hasBeenTried(shoot, q.ReleaseRollout):
		return releases.Observation{State: state}
	default:
		return releases.Observation{State: health.Progressing}
	}
}

// hasBeenTried reports whether a reconciliation that began after the rollout has ended, or has met an error. gardenlet
// sets the observed generation as it begins one.
func hasBeenTried(shoot *gardencorev1beta1.Shoot, r v1alpha1.ReleaseRollout) bool {
	op := shoot.Status.LastOperation
	ended := op != nil && !op.LastUpdateTime.Before(&r.At) && slices.Contains([]gardencorev1beta1.LastOperationState{
		gardencorev1beta1.LastOperationStateSucceeded, gardencorev1beta1.LastOperationStateError, gardencorev1beta1.LastOperationStateFailed,
	}, op.State)
	return shoot.Status.ObservedGeneration > r.Generation && (ended || slices.ContainsFunc(shoot.Status.LastErrors, func(e gardencorev1beta1.LastError) bool {
		return e.LastUpdateTime != nil && !e.LastUpdateTime.Before(&r.At)
	}))
}
