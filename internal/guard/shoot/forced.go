package shoot

import (
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"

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

// offered reports whether the version is listed, and is neither expired nor yet to come.
func offered(versions []gardencorev1beta1.ExpirableVersion, version string, now time.Time) bool {
	i := slices.IndexFunc(versions, func(v gardencorev1beta1.ExpirableVersion) bool { return v.Version == version })
	return i >= 0 && !slices.Contains([]gardencorev1beta1.VersionClassification{
		gardencorev1beta1.ClassificationExpired, gardencorev1beta1.ClassificationUnavailable,
	}, classificationOf(versions[i], now))
}

// classificationOf returns the last stage of a version's lifecycle that has begun.
//
//nolint:staticcheck // Most profiles still use the deprecated fields.
func classificationOf(v gardencorev1beta1.ExpirableVersion, now time.Time) gardencorev1beta1.VersionClassification {
	switch {
	case v.ExpirationDate != nil && !v.ExpirationDate.After(now):
		return gardencorev1beta1.ClassificationExpired
	case len(v.Lifecycle) == 0:
		return ptr.Deref(v.Classification, gardencorev1beta1.ClassificationSupported)
	}
	current := gardencorev1beta1.ClassificationUnavailable
	for _, stage := range v.Lifecycle {
		if stage.StartTime == nil || !stage.StartTime.After(now) {
			current = stage.Classification
		}
	}
	return current
}
