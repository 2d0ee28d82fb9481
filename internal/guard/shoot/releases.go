package shoot

import (
	"context"
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
)

// Releases implements guard.Update. It leaves out a version that some part of the Shoot runs already.
func (u *update) Releases() (list []guard.Release) {
	brought, _ := changedVersions(u)
	for _, release := range brought {
		id := releases.OnProvider(u.Old.Spec.Provider.Type, release)
		if runs(u.Old, id) || slices.ContainsFunc(list, func(r guard.Release) bool { return r.ID == id }) {
			continue
		}
		name := "Kubernetes " + text.Word(id.Kubernetes)
		if id.Image != "" {
			name = fmt.Sprintf("machine image %q", id.Image)
		}
		list = append(list, guard.Release{Release: release, ID: id, Object: key(u.New), Text: name})
	}
	return list
}

// changedVersions returns the versions that the update brings, and the machine images that they replace. A replaced
// Kubernetes version is of no interest, since it cannot be rolled back to.
func changedVersions(u *update) (brought, replaced []v1alpha1.Release) {
	from, to := u.Old.Spec.Kubernetes.Version, u.New.Spec.Kubernetes.Version
	if to != from {
		brought = append(brought, v1alpha1.Release{Kubernetes: to})
	}
	for _, pool := range u.Pools {
		// A pool that only follows the control plane gets no entry of its own.
		if pool.new.kubernetes != pool.old.kubernetes && (pool.new.kubernetes != to || to == from) {
			brought = append(brought, v1alpha1.Release{To: pool.name, Kubernetes: pool.new.kubernetes})
		}
		if pool.new.image != pool.old.image {
			brought = append(brought, v1alpha1.Release{To: pool.name, Image: pool.new.image.String()})
			replaced = append(replaced, v1alpha1.Release{To: pool.name, Image: pool.old.image.String()})
		}
	}
	return brought, replaced
}

// runs reports whether the Shoot's spec has the version in any place.
func runs(shoot *gardencorev1beta1.Shoot, id v1alpha1.ReleaseID) bool {
	return id.Kubernetes == shoot.Spec.Kubernetes.Version || slices.ContainsFunc(shoot.Spec.Provider.Workers, func(worker gardencorev1beta1.Worker) bool {
		spec := nodeSpecOf(shoot, &worker)
		return id.Kubernetes == spec.kubernetes || id.Image == spec.image.String()
	})
}

func peers(obj client.Object) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{Provider: fromObject(obj).Spec.Provider.Type}
}

func member(_ *guard.Env, obj client.Object) releases.Member {
	shoot := fromObject(obj)
	state := health.Shoot(shoot).State
	m := releases.Member{
		Object: guard.NameOf(shoot), Peers: peers(shoot), Stamp: rollout.StampOn(shoot),
		Project: func(context.Context) (string, error) { return shoot.Namespace, nil },
		Observe: func(_ context.Context, id v1alpha1.ReleaseID, r v1alpha1.ReleaseRollout) releases.Observation {
			switch {
			case !runs(shoot, id), shoot.DeletionTimestamp != nil:
				return releases.Observation{Left: true}
			case state == health.Suspended, r.State != "", hasReconciled(shoot, r):
				return releases.Observation{State: state}
			default:
				return releases.Observation{}
			}
		},
	}
	for _, release := range m.Stamp.Brought {
		if id := releases.OnProvider(m.Peers.Provider, release); runs(shoot, id) && rollout.BelongsTo(m.Stamp, shoot) {
			m.Brought = append(m.Brought, id)
		}
	}
	if state == health.Unhealthy {
		m.UnhealthySince = status.FalseSince(shoot.Status.Conditions...)
	}
	return m
}

// hasReconciled reports whether a reconciliation that began after the rollout has ended. gardenlet sets the observed
// generation as it begins one.
func hasReconciled(shoot *gardencorev1beta1.Shoot, r v1alpha1.ReleaseRollout) bool {
	op := shoot.Status.LastOperation
	return shoot.Status.ObservedGeneration > r.Generation && op != nil && !op.LastUpdateTime.Before(&r.At) && slices.Contains([]gardencorev1beta1.LastOperationState{
		gardencorev1beta1.LastOperationStateSucceeded, gardencorev1beta1.LastOperationStateError, gardencorev1beta1.LastOperationStateFailed,
	}, op.State)
}
