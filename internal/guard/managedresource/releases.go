package managedresource

import (
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// Releases implements guard.Update. A creation is not held for its images, since it has nothing to fall back on.
func (u *update) Releases() (list []guard.Release) {
	if u.Creates || !u.Complete() {
		return nil
	}
	brought, _ := changedImages(u)
	for _, release := range brought {
		id := releases.InManagedResource(componentOf(u.New), release)
		list = append(list, guard.Release{Release: release, ID: id, Object: release.To, Text: "an image for " + text.Word(id.Workload)})
	}
	return list
}

// changedImages returns the images that the update gives to workloads, and those that it takes from them.
func changedImages(u *update) (brought, replaced []v1alpha1.Release) {
	onlyIn := func(obj, other *managedresources.Object) (only []v1alpha1.Release) {
		if obj == nil {
			return nil
		}
		for _, image := range workload.Images(obj.Unstructured) {
			if other == nil || !slices.Contains(workload.Images(other.Unstructured), image) {
				only = append(only, v1alpha1.Release{To: key(obj.Ref()), Image: text.Shorten(image)})
			}
		}
		return only
	}
	for _, change := range u.Changes {
		brought, replaced = append(brought, onlyIn(change.New, change.Old)...), append(replaced, onlyIn(change.Old, change.New)...)
	}
	return brought, replaced
}
