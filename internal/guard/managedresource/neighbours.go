package managedresource

import (
	"context"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// maxPendingNeighbours bounds the payloads of other ManagedResources that one rule reads.
const maxPendingNeighbours = 32

// broughtByNeighbours returns those of the missing objects that another ManagedResource of the same namespace and class
// is about to create. Gardener writes a component's ManagedResources one after the other, and waits for none of them.
// What cannot be read brings nothing, so the caller's warning stays.
func broughtByNeighbours(ctx context.Context, u *update, missing []managedresources.Ref) map[managedresources.Ref]bool {
	if len(missing) == 0 {
		return nil
	}
	readForProofs(ctx, u)
	wanted, brought := map[managedresources.Ref]bool{}, map[managedresources.Ref]bool{}
	for _, ref := range missing {
		wanted[ref] = true
	}
	var pending []*resourcesv1alpha1.ManagedResource
	_ = u.Cluster.EachManagedResource(ctx, u.New.Namespace, func(mr *resourcesv1alpha1.ManagedResource) {
		switch {
		case !isWorkingNeighbour(u.New, mr):
		case resourcemanager.IsApplied(mr):
			// It may have been applied since the object was looked for.
			for _, obj := range plan.Listed(mr) {
				if wanted[obj.Ref] && !resourcemanager.Releases(obj.Known) {
					brought[obj.Ref] = true
				}
			}
		case len(pending) < maxPendingNeighbours:
			pending = append(pending, &resourcesv1alpha1.ManagedResource{Spec: mr.Spec})
		}
	})
	for _, mr := range pending {
		if len(brought) == len(wanted) {
			break
		}
		// The resource manager applies nothing of a payload that lacks a Secret.
		if payload := u.OutlineOfAnother(ctx, mr); len(payload.Missing) == 0 {
			for _, obj := range payload.Objects {
				if wanted[obj.Ref()] && !resourcemanager.Releases(obj) {
					brought[obj.Ref()] = true
				}
			}
		}
	}
	return brought
}

func isWorkingNeighbour(own, other *resourcesv1alpha1.ManagedResource) bool {
	return other.Name != own.Name && ptr.Deref(other.Spec.Class, "") == ptr.Deref(own.Spec.Class, "") &&
		other.DeletionTimestamp == nil && !resourcemanager.Ignores(other) && !health.ApplyIsFailing(other)
}
