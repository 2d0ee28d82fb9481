package shoot

import (
	"fmt"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

// Releases implements guard.Update. It leaves out a version that some part of the Shoot runs already.
func (u *update) Releases() (list []guard.Release) {
	brought, _ := changedVersions(u)
	for _, release := range brought {
		id := releases.OnProvider(u.New.Spec.Provider.Type, release)
		if runs(u.Old, id) || slices.ContainsFunc(list, func(r guard.Release) bool { return r.ID == id }) {
			continue
		}
		name := "Kubernetes " + text.Word(id.Kubernetes)
		if id.Image != "" {
			name = fmt.Sprintf("machine image %q", id.Image)
		}
		// A pool may come back under another name.
		returns := id.Image != "" && slices.ContainsFunc(u.History().Last.Left, func(left v1alpha1.Release) bool { return left.Image == id.Image })
		list = append(list, guard.Release{Release: release, ID: id, Object: key(u.New), Text: name, Returns: returns})
	}
	return list
}

// changedVersions returns the versions that the update brings, and the machine images that they replace. A replaced
// Kubernetes version is not among those, since it cannot be rolled back to.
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
	kept := len(brought)
	for _, added := range poolsOnlyIn(u.New, u.Old) {
		for _, release := range added.spec.releases(added.name) {
			if release.Kubernetes != to && !runs(u.Old, releases.OnProvider(u.New.Spec.Provider.Type, release)) {
				brought = append(brought, release)
			}
		}
	}
	if len(brought) > kept {
		for _, removed := range poolsOnlyIn(u.Old, u.New) {
			replaced = append(replaced, v1alpha1.Release{To: removed.name, Image: removed.spec.image.String()})
		}
	}
	return brought, replaced
}

// upgradedFrom returns what the control plane and the pools ran before they were brought a Kubernetes version.
func upgradedFrom(u *update, brought []v1alpha1.Release) (before []v1alpha1.Release) {
	versions := map[string]string{"": u.Old.Spec.Kubernetes.Version}
	for _, pool := range u.Pools {
		versions[pool.name] = pool.old.kubernetes
	}
	for _, release := range brought {
		if version := versions[release.To]; release.Kubernetes != "" && version != "" {
			before = append(before, v1alpha1.Release{To: release.To, Kubernetes: version})
		}
	}
	return before
}

// releases leaves out an image whose version Gardener has yet to fill in.
func (s nodeSpec) releases(pool string) []v1alpha1.Release {
	if s.image.version == "" {
		return []v1alpha1.Release{{To: pool, Kubernetes: s.kubernetes}}
	}
	return []v1alpha1.Release{{To: pool, Kubernetes: s.kubernetes}, {To: pool, Image: s.image.String()}}
}

// versionsOf returns the versions that the Shoot's spec has in any place.
func versionsOf(shoot *gardencorev1beta1.Shoot) []v1alpha1.ReleaseID {
	provider := shoot.Spec.Provider
	ids := []v1alpha1.ReleaseID{{Provider: provider.Type, Kubernetes: shoot.Spec.Kubernetes.Version}}
	for i := range provider.Workers {
		for _, release := range nodeSpecOf(shoot, &provider.Workers[i]).releases("") {
			ids = append(ids, releases.OnProvider(provider.Type, release))
		}
	}
	return ids
}

func runs(shoot *gardencorev1beta1.Shoot, id v1alpha1.ReleaseID) bool {
	return slices.Contains(versionsOf(shoot), id)
}
