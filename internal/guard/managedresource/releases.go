package managedresource

import (
	"context"
	"slices"
	"sync"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/configuration"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// Releases implements guard.Update. The images come first. A creation has no configurations, since those are changes.
func (u *update) Releases() []guard.Release {
	if !u.Complete() {
		return nil
	}
	list := slices.Concat(u.Images().brought, u.configurations().brought)
	for i := range list {
		r := &list[i]
		r.ID, r.Object, r.Restores = releases.InManagedResource(componentOf(u.New), r.Release), r.To, u.restores()
		if r.Text = "an image for " + text.Word(r.ID.Workload); r.Configuration != "" {
			r.Text = "a change to " + r.Fields + " of " + text.Word(r.ID.Workload)
		}
	}
	return list
}

// images are those that an update gives to workloads, and those that it takes from them.
type images struct {
	brought  []guard.Release
	replaced []v1alpha1.Release
}

// Images returns lists that must not be changed.
func (u *update) Images() images { return u.images.Get(func() images { return changedImages(u) }) }

func changedImages(u *update) (found images) {
	imagesOf := func(obj *managedresources.Object) []string {
		if obj == nil {
			return nil
		}
		return workload.Images(obj.Unstructured)
	}
	for _, change := range pairRuns(u.Changes) {
		before, after := imagesOf(change.Old), imagesOf(change.New)
		for _, image := range after {
			if _, kept := slices.BinarySearch(before, image); !kept {
				release := v1alpha1.Release{To: key(change.New.Ref()), Image: text.Shorten(image), As: aliasOf(u.New, change.New)}
				found.brought = append(found.brought, guard.Release{Release: release, FullImage: image})
			}
		}
		for _, image := range before {
			if _, kept := slices.BinarySearch(after, image); !kept {
				found.replaced = append(found.replaced, v1alpha1.Release{To: key(change.Old.Ref()), Image: text.Shorten(image)})
			}
		}
	}
	return found
}

// configurations are the changes that an update makes to workloads, and those that would undo them.
type configurations struct {
	brought []guard.Release
	reverts []v1alpha1.Release
}

func changedConfigurations(ctx context.Context, u *update) (found configurations) {
	names := sync.OnceValue(func() configuration.Names {
		// Without the Shoot, a change that mentions it gets a hash of its own. That holds nothing, here or elsewhere.
		shoot, _ := u.Cluster.ShootOf(ctx, u.New.Namespace)
		return ownNames(u.New, shoot)
	})
	forth, back := configuration.Compare(u.Before.Payload, u.After.Payload, names), configuration.Compare(u.After.Payload, u.Before.Payload, names)
	history := sync.OnceValue(u.History)
	for _, w := range reconfigurable(u) {
		own := poolOfWorkload(u.New, w.New).names()
		change := forth.Of(w.Old, w.New, own)
		if change.Hash == "" {
			continue
		}
		to, template := key(w.Ref()), templateDigest(u.New, w.New)
		found.brought = append(found.brought, guard.Release{
			Release: v1alpha1.Release{To: to, Configuration: change.Hash, Fields: change.Fields, As: aliasOf(u.New, w.New)},
			Returns: plan.FollowsTemplate(w.New) && template != templateDigest(u.Old, w.Old) && history().Had(template),
		})
		if revert := back.Of(w.New, w.Old, own); revert.Hash != "" {
			found.reverts = append(found.reverts, v1alpha1.Release{To: to, Configuration: revert.Hash})
		}
	}
	return found
}

// reconfigurable returns the workloads of both payloads that have changed, or all of them if a ConfigMap has.
func reconfigurable(u *update) (workloads []managedresources.Change) {
	changed, configMapChanged := map[*managedresources.Object]bool{}, false
	for _, change := range u.Changes {
		changed[change.New], configMapChanged = true, configMapChanged || change.Ref().Kind == "ConfigMap"
	}
	for _, obj := range u.After.Objects {
		ref := obj.Ref()
		if !changed[obj] && !configMapChanged || !workload.RunsPods(ref.GroupKind()) {
			continue
		}
		if old := u.Before.Find(ref); old != nil && u.After.Find(ref) == obj && resourcemanager.Reconciles(obj) {
			workloads = append(workloads, managedresources.Change{Old: old, New: obj})
		}
	}
	return workloads
}
