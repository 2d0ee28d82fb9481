package shoot

import (
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/internal/text"
)

// leavesExpiredVersion names a version that the update leaves and that the profile has expired or dropped, if there is
// one. Gardener's forced updates carry no marker, so this is how they are recognised.
func leavesExpiredVersion(u *update, profile *gardencorev1beta1.CloudProfileSpec) string {
	kubernetes := func(from, to string) string {
		if from == to || offered(profile.Kubernetes.Versions, from, u.Now) {
			return ""
		}
		return fmt.Sprintf("the update leaves Kubernetes %s, which has expired", text.Word(from))
	}
	if reason := kubernetes(u.Old.Spec.Kubernetes.Version, u.New.Spec.Kubernetes.Version); reason != "" {
		return reason
	}
	for _, pool := range u.Pools {
		if reason := kubernetes(pool.old.kubernetes, pool.new.kubernetes); reason != "" {
			return reason
		}
		if from := pool.old.image; from != pool.new.image && from.version != "" && !offered(imageVersions(profile, from.name), from.version, u.Now) {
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
func offered(versions []gardencorev1beta1.ExpirableVersion, version string, now time.Time) bool {
	i := slices.IndexFunc(versions, func(v gardencorev1beta1.ExpirableVersion) bool { return v.Version == version })
	if i < 0 {
		return false
	}
	//nolint:staticcheck // Most profiles still use the deprecated date.
	if date := versions[i].ExpirationDate; date != nil && !date.After(now) {
		return false
	}
	return !slices.ContainsFunc(versions[i].Lifecycle, func(stage gardencorev1beta1.LifecycleStage) bool {
		return stage.Classification == gardencorev1beta1.ClassificationExpired && (stage.StartTime == nil || !stage.StartTime.After(now))
	})
}
