package shoot

import (
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/stages"
)

// stageOf returns the index of the Shoot's stage, or -1. A Shoot from a file may lack the purpose that Gardener fills in.
func stageOf(env *guard.Env, shoot *gardencorev1beta1.Shoot) int {
	return stages.Of(env.Policy, string(ptr.Deref(shoot.Spec.Purpose, gardencorev1beta1.ShootPurposeEvaluation)), shoot.Labels)
}

// OfferedBy returns the versions of a profile that maintenance may pick, which it never does with a preview.
func OfferedBy(profile *gardencorev1beta1.CloudProfileSpec, now time.Time) (ids []v1alpha1.ReleaseID) {
	add := func(version gardencorev1beta1.ExpirableVersion, release v1alpha1.Release) {
		if c := classificationOf(version, now); c == gardencorev1beta1.ClassificationSupported || c == gardencorev1beta1.ClassificationDeprecated {
			ids = append(ids, releases.OnProvider(profile.Type, release))
		}
	}
	for _, version := range profile.Kubernetes.Versions {
		add(version, v1alpha1.Release{Kubernetes: version.Version})
	}
	for _, image := range profile.MachineImages {
		for _, version := range image.Versions {
			add(version.ExpirableVersion, v1alpha1.Release{Image: machineImage{image.Name, version.Version}.String()})
		}
	}
	return ids
}

// AsWitness returns what the Shoot shows of its versions. It is none if no stage waits for the Shoot's.
func AsWitness(ctx context.Context, env *guard.Env, shoot *gardencorev1beta1.Shoot) (_ stages.Witness, isOne bool) {
	w := stages.Witness{Object: guard.NameOf(shoot), Stage: stageOf(env, shoot)}
	if w.Stage < 0 || w.Stage == len(env.Policy.Stages())-1 {
		return w, false
	}
	switch state := stateAsEvidence(shoot); {
	case shoot.DeletionTimestamp != nil:
	case state == health.Healthy:
		// With confineSpecUpdateRollout the spec has a version long before the generation rises, and gardenlet applies it.
		if stamp := rollout.StampOn(shoot); !rollout.BelongsTo(stamp, shoot) || shoot.Status.ObservedGeneration > stamp.Generation {
			w.HealthyOn = versionsInUse(shoot)
		}
	case state == health.Unhealthy && env.PastGrace(failingSince(shoot)):
		m := member(ctx, env, shoot)
		if m.Stamp.Before == string(health.Healthy) && hasBeenTried(shoot, v1alpha1.ReleaseRollout{At: m.Stamp.At, Generation: m.Stamp.Generation}) {
			w.FailingSince = m.UnhealthySince
			for _, brought := range m.Brought {
				w.FailsOn = append(w.FailsOn, brought.ID)
			}
		}
	}
	return w, true
}

// versionsInUse leaves out the pools that may have no node, and those whose owner updates each node by hand.
func versionsInUse(shoot *gardencorev1beta1.Shoot) []v1alpha1.ReleaseID {
	inUse := *shoot
	inUse.Spec.Provider.Workers = slices.DeleteFunc(slices.Clone(shoot.Spec.Provider.Workers), func(pool gardencorev1beta1.Worker) bool {
		return pool.Minimum == 0 || ptr.Deref(pool.UpdateStrategy, "") == gardencorev1beta1.ManualInPlaceUpdate
	})
	return versionsOf(&inUse)
}
