package gate

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/managedresources"
)

// releases returns the images that the update gives to workloads, and those that it takes from them.
func (u *payloadUpdate) releases() (brought, replaced []v1alpha1.Release) {
	onlyIn := func(obj, other *managedresources.Object) (only []v1alpha1.Release) {
		if obj == nil {
			return nil
		}
		for _, image := range images(obj) {
			if other == nil || !slices.Contains(images(other), image) {
				only = append(only, v1alpha1.Release{To: key(obj.Ref()), Image: shorten(image)})
			}
		}
		return only
	}
	for _, change := range u.changes {
		brought, replaced = append(brought, onlyIn(change.New, change.Old)...), append(replaced, onlyIn(change.Old, change.New)...)
	}
	return brought, replaced
}

// shootReleases returns the versions that the update brings, and the machine images that they replace. Kubernetes
// cannot be rolled back.
func shootReleases(old, shoot *gardencorev1beta1.Shoot) (brought, replaced []v1alpha1.Release) {
	version := shoot.Spec.Kubernetes.Version
	if version != old.Spec.Kubernetes.Version {
		brought = append(brought, v1alpha1.Release{Kubernetes: version})
	}
	for _, pool := range poolUpdates(old, shoot) {
		if pool.new.kubernetes != pool.old.kubernetes && (pool.new.kubernetes != version || version == old.Spec.Kubernetes.Version) {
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

// waysBack returns the releases that count as a rollback after a rollout. What a rollback leaves is not among them,
// or the release that it fled would pass as one.
func waysBack(last v1alpha1.Rollout, wasHealthy bool, brought, replaced []v1alpha1.Release) []v1alpha1.Release {
	touches := func(list []v1alpha1.Release, part string) bool {
		return slices.ContainsFunc(list, func(r v1alpha1.Release) bool { return r.To == part })
	}
	rolledBack := slices.DeleteFunc(slices.Clone(brought), func(r v1alpha1.Release) bool { return !slices.Contains(last.Left, r) })
	ways := slices.DeleteFunc(slices.Clone(replaced), func(r v1alpha1.Release) bool { return touches(rolledBack, r.To) })
	for _, r := range last.Left {
		if !slices.Contains(brought, r) && !slices.Contains(ways, r) && (!wasHealthy || !touches(brought, r.To)) {
			ways = append(ways, r)
		}
	}
	return ways
}
