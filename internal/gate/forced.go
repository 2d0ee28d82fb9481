package gate

import (
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// forced names a version that the update leaves and that the profile has expired or dropped. Gardener's forced updates
// carry no marker, so this is how they are told.
func (u *shootUpdate) forced(profile *gardencorev1beta1.CloudProfileSpec) string {
	kubernetes := func(from, to string) string {
		if from == to || u.offered(profile.Kubernetes.Versions, from) {
			return ""
		}
		return fmt.Sprintf("the update leaves Kubernetes %s, which has expired", word(from))
	}
	if reason := kubernetes(u.old.Spec.Kubernetes.Version, u.shoot.Spec.Kubernetes.Version); reason != "" {
		return reason
	}
	for _, pool := range u.pools {
		if reason := kubernetes(pool.old.kubernetes, pool.new.kubernetes); reason != "" {
			return reason
		}
		if from := pool.old.image; from != pool.new.image && from.version != "" && !u.offered(imageVersions(profile, from.name), from.version) {
			return fmt.Sprintf("the update leaves machine image %q, which has expired", from)
		}
	}
	return ""
}

func imageVersions(profile *gardencorev1beta1.CloudProfileSpec, name string) []gardencorev1beta1.ExpirableVersion {
	var versions []gardencorev1beta1.ExpirableVersion
	for _, image := range profile.MachineImages {
		if image.Name == name {
			for _, version := range image.Versions {
				versions = append(versions, version.ExpirableVersion)
			}
		}
	}
	return versions
}

// offered reports whether the version is listed and has not expired, by its date or by its lifecycle.
func (g *Gate) offered(versions []gardencorev1beta1.ExpirableVersion, version string) bool {
	i := slices.IndexFunc(versions, func(v gardencorev1beta1.ExpirableVersion) bool { return v.Version == version })
	if i < 0 {
		return false
	}
	//nolint:staticcheck // Most profiles still use the deprecated date.
	if date := versions[i].ExpirationDate; date != nil && !date.After(g.Now) {
		return false
	}
	return !slices.ContainsFunc(versions[i].Lifecycle, func(stage gardencorev1beta1.LifecycleStage) bool {
		return stage.Classification == gardencorev1beta1.ClassificationExpired && (stage.StartTime == nil || !stage.StartTime.After(g.Now))
	})
}
