package gate

import (
	"context"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// tracked is an object that the resource manager deletes once the payload drops it.
type tracked struct {
	ref managedresources.Ref
	// record is the object as far as the ManagedResource knows it.
	record *unstructured.Unstructured
	// applied is set if the status vouches for its existence.
	applied bool
}

// trackedObjects are those in status.resources, and those of the stored payload, which may be about to be added there.
func (u *payloadUpdate) trackedObjects() []tracked {
	var objects []tracked
	listed := map[*managedresources.Object]bool{}
	for _, entry := range u.old.Status.Resources {
		record := &unstructured.Unstructured{}
		record.SetGroupVersionKind(entry.GroupVersionKind())
		record.SetLabels(entry.Labels)
		record.SetAnnotations(entry.Annotations)
		objects = append(objects, tracked{refOf(entry), record, true})
		listed[u.before.Find(refOf(entry))] = true
	}
	if len(objects) > 0 && health.ApplyIsFailing(u.old) {
		return objects
	}
	for _, obj := range u.before.Objects {
		if !listed[obj] && !resourcemanager.Releases(obj) && u.before.Find(obj.Ref()) == obj {
			objects = append(objects, tracked{obj.Ref(), obj.Unstructured, u.vouched()})
		}
	}
	return objects
}

func refOf(entry resourcesv1alpha1.ObjectReference) managedresources.Ref {
	return managedresources.Ref{GroupVersionKind: entry.GroupVersionKind(), Namespace: entry.Namespace, Name: entry.Name}
}

// dropped returns the tracked objects that the update lets go of. The resource manager does nothing until it has read
// the whole payload.
func (u *payloadUpdate) dropped() []tracked {
	if u.movesTarget() {
		if ptr.Deref(u.mr.Spec.KeepObjects, false) {
			return nil
		}
		return u.trackedObjects()
	}
	if !u.after.complete() || u.stalls() {
		return nil
	}
	var dropped []tracked
	for _, obj := range u.trackedObjects() {
		if u.after.Find(obj.ref) == nil {
			dropped = append(dropped, obj)
		}
	}
	return dropped
}

func (u *payloadUpdate) stalls() bool {
	for _, defect := range u.after.Defects {
		if defect.Stalls {
			return true
		}
	}
	return false
}

// losses returns the live objects that the update deletes, among those that match. Where the target cannot be read,
// the status stands in for it.
func (u *payloadUpdate) losses(ctx context.Context, match func(managedresources.Ref) bool) []managedresources.Ref {
	dropped := u.dropped()
	lost := make([]bool, len(dropped))
	each(dropped, func(i int, obj tracked) {
		if !match(obj.ref) {
			return
		}
		if live, err := u.live(ctx, obj.ref); err != nil || u.movesTarget() {
			lost[i] = obj.applied && !resourcemanager.Keeps(obj.record)
		} else {
			lost[i] = live != nil && !resourcemanager.Keeps(live)
		}
	})
	var refs []managedresources.Ref
	for i, obj := range dropped {
		if lost[i] {
			refs = append(refs, obj.ref)
		}
	}
	return refs
}
