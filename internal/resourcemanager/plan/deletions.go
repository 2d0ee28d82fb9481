package plan

import (
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// Owned is an object that the resource manager deletes once the payload drops it.
type Owned struct {
	Ref managedresources.Ref
	// Known is the object as far as the ManagedResource knows it: at least its kind, labels and annotations.
	Known *unstructured.Unstructured
	// Applied is set if the ManagedResource's status says that the object exists.
	Applied bool
}

// Listed returns the objects in status.resources.
func Listed(mr *resourcesv1alpha1.ManagedResource) (objects []Owned) {
	for _, entry := range mr.Status.Resources {
		known := &unstructured.Unstructured{}
		known.SetGroupVersionKind(entry.GroupVersionKind())
		known.SetLabels(entry.Labels)
		known.SetAnnotations(entry.Annotations)
		objects = append(objects, Owned{RefOf(entry), known, true})
	}
	return objects
}

// OwnedBy returns the objects in status.resources, and those of the payload, which may be about to be added there.
func OwnedBy(mr *resourcesv1alpha1.ManagedResource, payload *managedresources.Payload) []Owned {
	objects, listed := Listed(mr), map[*managedresources.Object]bool{}
	for _, obj := range objects {
		listed[payload.Find(obj.Ref)] = true
	}
	if len(objects) > 0 && health.ApplyIsFailing(mr) {
		return objects
	}
	for _, obj := range payload.Objects {
		if !listed[obj] && !resourcemanager.Releases(obj) && payload.Find(obj.Ref()) == obj {
			objects = append(objects, Owned{obj.Ref(), obj.Unstructured, resourcemanager.IsApplied(mr)})
		}
	}
	return objects
}

// Dropped returns the owned objects that the update lets go of. There are none while the new payload cannot be read
// whole, because the resource manager does nothing until then.
func (p *Plan) Dropped() []Owned {
	if p.MovesTarget() {
		if ptr.Deref(p.New.Spec.KeepObjects, false) {
			return nil
		}
		return OwnedBy(p.Old, p.Before.Payload)
	}
	if !p.After.Complete() || p.After.Stalls() {
		return nil
	}
	return slices.DeleteFunc(OwnedBy(p.Old, p.Before.Payload), func(obj Owned) bool { return p.After.Find(obj.Ref) != nil })
}

// Deleted returns the live objects that the update deletes, among those that match. Where the target cannot be read,
// it goes by the ManagedResource's status.
func (p *Plan) Deleted(ctx context.Context, match func(managedresources.Ref) bool) []managedresources.Ref {
	dropped := slices.DeleteFunc(p.Dropped(), func(obj Owned) bool { return !match(obj.Ref) })
	deleted := make([]bool, len(dropped))
	parallel.Each(dropped, func(i int, obj Owned) {
		if live, err := p.Live(ctx, obj.Ref); err != nil || p.MovesTarget() {
			deleted[i] = obj.Applied && !resourcemanager.Keeps(obj.Known)
		} else {
			deleted[i] = live != nil && !resourcemanager.Keeps(live)
		}
	})
	var refs []managedresources.Ref
	for i, obj := range dropped {
		if deleted[i] {
			refs = append(refs, obj.Ref)
		}
	}
	return refs
}
