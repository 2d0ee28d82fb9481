// Package plan predicts what gardener-resource-manager would do after an update of a ManagedResource: what it would
// change, restart and delete, and whether the target would accept its requests. It judges nothing.
package plan

import (
	"context"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// Plan is a creation or update of a ManagedResource, with both payloads. Nothing in it may be changed.
type Plan struct {
	*Reader
	// Old is the stored ManagedResource. For a creation it is empty but for the class.
	Old, New *resourcesv1alpha1.ManagedResource
	// Before and After are their payloads. If After cannot be read, Before is not read and has the same error.
	Before, After *Payload
	Changes       []managedresources.Change

	// listed holds the entry in status.resources of each object of After that has one.
	listed  map[*managedresources.Object]resourcesv1alpha1.ObjectReference
	dryRuns parallel.Lazy[[]DryRun]
}

// New reads both payloads. old is nil for a creation.
func New(ctx context.Context, reader *Reader, old, mr *resourcesv1alpha1.ManagedResource) *Plan {
	if old == nil {
		old = &resourcesv1alpha1.ManagedResource{Spec: resourcesv1alpha1.ManagedResourceSpec{Class: mr.Spec.Class}}
	}
	// Fetch all Secrets at once. The reader keeps each answer, so Payload meets any error again.
	parallel.Each(slices.Concat(mr.Spec.SecretRefs, old.Spec.SecretRefs), func(_ int, ref corev1.LocalObjectReference) { _, _ = reader.secret(ctx, ref.Name) })

	p := &Plan{Reader: reader, Old: old, New: mr, After: reader.Payload(ctx, mr, mr.Spec.Equivalences)}
	if p.After.Err != nil {
		p.Before = unreadPayload(nil, p.After.Err)
		return p
	}
	p.Before = reader.Payload(ctx, old, mr.Spec.Equivalences)
	p.Changes = managedresources.Diff(p.Before.Payload, p.After.Payload)
	p.listed = make(map[*managedresources.Object]resourcesv1alpha1.ObjectReference, len(old.Status.Resources))
	for _, entry := range old.Status.Resources {
		p.listed[p.After.Find(RefOf(entry))] = entry
	}
	return p
}

// RefOf names the object of an entry in status.resources.
func RefOf(entry resourcesv1alpha1.ObjectReference) managedresources.Ref {
	return managedresources.Ref{GroupVersionKind: entry.GroupVersionKind(), Namespace: entry.Namespace, Name: entry.Name}
}

// Complete reports whether both payloads could be read whole.
func (p *Plan) Complete() bool { return p.Before.Complete() && p.After.Complete() }

// MovesTarget reports whether the class changes. The old resource manager then deletes everything, and the new one
// starts afresh.
func (p *Plan) MovesTarget() bool {
	return ptr.Deref(p.Old.Spec.Class, "") != ptr.Deref(p.New.Spec.Class, "")
}

// Relabels reports whether the injected labels change, and with them every object and pod template.
func (p *Plan) Relabels() bool {
	return !maps.Equal(p.Old.Spec.InjectLabels, p.New.Spec.InjectLabels)
}

// Apply gathers the resource manager's input for one object of the new payload. live is nil for a new object.
func (p *Plan) Apply(obj *managedresources.Object, live *unstructured.Unstructured) resourcemanager.Apply {
	apply := resourcemanager.Apply{Spec: &p.New.Spec, Manifest: obj.Unstructured, Live: live}
	if entry, ok := p.listed[p.After.Find(obj.Ref())]; ok {
		apply.Labels, apply.Annotations = entry.Labels, entry.Annotations
	} else if stored := p.Before.Find(obj.Ref()); stored != nil {
		apply.Labels, apply.Annotations = stored.GetLabels(), stored.GetAnnotations()
	}
	return apply
}

// StoredRequest returns what the resource manager would send for an object of the stored payload, which may be nil.
func (p *Plan) StoredRequest(stored *managedresources.Object, live *unstructured.Unstructured) *unstructured.Unstructured {
	if stored == nil {
		return nil
	}
	sent, _ := resourcemanager.Apply{Spec: &p.Old.Spec, Manifest: stored.Unstructured, Live: live}.Request()
	return sent
}
