// Package plan predicts what gardener-resource-manager would do after an update of a ManagedResource: what it would
// change, restart and delete, and whether the target would accept its requests. It judges nothing.
package plan

import (
	"context"
	"errors"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// Plan is a creation or update of a ManagedResource, with both payloads. Nothing in it may be changed.
type Plan struct {
	*Reader
	// Old is the stored ManagedResource. For a creation it is empty but for the class.
	Old, New *resourcesv1alpha1.ManagedResource
	// Before and After are their payloads. If After cannot be read, Before is not read and has the same error. In a
	// large payload, a CRD that the update leaves alone or drops may lack its schemas.
	Before, After *Payload
	Changes       []managedresources.Change
	// StoredLimits is set only if After is past the limits. It wraps ErrTooLarge if the stored payload is too, and any
	// other error says why that is not known.
	StoredLimits error
	// NewDefects are those of the new payload whose documents the stored one lacks, without their bytes. They stay
	// known if time or memory runs out later, which leaves both payloads unread.
	NewDefects []managedresources.Defect

	// listed holds the entry in status.resources of each object of After that has one.
	listed  map[*managedresources.Object]resourcesv1alpha1.ObjectReference
	dryRuns parallel.Lazy[[]DryRun]
}

// New reads both payloads, and may wait for the memory to do so. old is nil for a creation.
func New(ctx context.Context, reader *Reader, old, mr *resourcesv1alpha1.ManagedResource) *Plan {
	if old == nil {
		old = &resourcesv1alpha1.ManagedResource{Spec: resourcesv1alpha1.ManagedResourceSpec{Class: mr.Spec.Class}}
	}
	var (
		p          *Plan
		spare      int64
		newDefects []managedresources.Defect
	)
	// Both payloads are read under one grant, so no review holds one while it waits for room for the other.
	err := reader.withMemory(ctx, func(ctx context.Context) (err error) {
		p = &Plan{Reader: reader, Old: old, New: mr}
		if err = p.readPayloads(ctx); err == nil {
			spare, err = p.makeRoomForRules()
		}
		if p.NewDefects != nil {
			newDefects = p.NewDefects
		}
		if err != nil && !errors.Is(p.StoredLimits, load.ErrNoRoom) {
			p = nil
		}
		return err
	})
	switch {
	case p == nil:
		p, spare = &Plan{Reader: reader, Old: old, New: mr, Before: unreadPayload(nil, err), After: unreadPayload(nil, err)}, 0
		p.NewDefects = newDefects
	case err != nil:
		p.StoredLimits = err
	}
	reader.lease.Trim(spare)
	p.noteUnreadSchemas()
	return p
}

// readPayloads returns load.ErrNoRoom if it must be called again. Any other error stays with its payload.
func (p *Plan) readPayloads(ctx context.Context) error {
	// The Secrets of an everyday update are all fetched in one round trip.
	if refs := slices.Concat(p.New.Spec.SecretRefs, p.Old.Spec.SecretRefs); len(refs) <= parallel.AtOnce {
		if err := p.fetch(ctx, refs); err != nil {
			return err
		}
	}
	opts := managedresources.DecodeOptions{Equivalences: p.New.Spec.Equivalences, OmitSchemas: !p.resendsAll()}
	if p.After = p.payload(ctx, p.New, nil, managedresources.Decode, opts); p.After.Err != nil {
		if p.Before = unreadPayload(nil, p.After.Err); errors.Is(p.After.Err, managedresources.ErrTooLarge) {
			p.StoredLimits = p.checkLimits(ctx, p.Old)
			return onlyNoRoom(p.StoredLimits)
		}
		return onlyNoRoom(p.After.Err)
	}
	opts.ShareWith = p.After.Payload
	p.Before = p.payload(ctx, p.Old, p.StoredSecrets, managedresources.Decode, opts)
	if err := onlyNoRoom(p.Before.Err); err != nil {
		return err
	}
	for _, defect := range p.After.Defects {
		if p.Before.Err == nil && !p.Before.HasDocument(defect.Source) {
			defect.Source.Bytes = nil
			p.NewDefects = append(p.NewDefects, defect)
		}
	}
	if err := managedresources.RestoreSchemas(ctx, p.Before.Payload, p.After.Payload, p.documents); err != nil {
		p.Before, p.After = unreadPayload(nil, err), unreadPayload(p.After.Missing, err)
		return onlyNoRoom(err)
	}
	p.Changes = managedresources.Diff(p.Before.Payload, p.After.Payload)
	p.listed = make(map[*managedresources.Object]resourcesv1alpha1.ObjectReference, len(p.Old.Status.Resources))
	for _, entry := range p.Old.Status.Resources {
		p.listed[p.After.Find(RefOf(entry))] = entry
	}
	return nil
}

// noteUnreadSchemas counts the unchanged CRDs that are not known to be valid. A value of the wrong type in a schema of
// theirs would have been a warning.
func (p *Plan) noteUnreadSchemas() {
	applied := resourcemanager.IsApplied(p.Old)
	for _, obj := range p.After.Objects {
		if _, listed := p.listed[obj]; p.After.LacksSchemas(obj) && resourcemanager.Reconciles(obj) && (!listed || !applied) {
			p.gaps.add(obj.Ref().GroupKind(), UnchangedSchema)
		}
	}
}

func onlyNoRoom(err error) error {
	if errors.Is(err, load.ErrNoRoom) {
		return err
	}
	return nil
}

// makeRoomForRules pays for the requests of the dry runs, and for converting objects to their Go types. It returns the
// room that it has reserved for live objects, which are paid for as they are read.
func (p *Plan) makeRoomForRules() (spare int64, _ error) {
	var (
		largest  resourcemanager.Cost
		requests int64
	)
	isSent := make(map[*managedresources.Object]bool, len(p.Changes))
	for _, change := range p.Changes {
		isSent[change.New] = true
	}
	sendsAll := p.resendsAll()
	for _, obj := range p.After.Objects {
		cost := resourcemanager.CostOf(obj.Unstructured)
		if largest.Making = max(largest.Making, cost.Making); sendsAll || isSent[obj] {
			requests += cost.Kept
		}
	}
	for _, change := range p.Changes {
		if change.Old != nil {
			largest.Making = max(largest.Making, resourcemanager.CostOf(change.Old.Unstructured).Making)
		}
	}
	if err := p.lease.Use(requests + largest.AtOnce(parallel.AtOnce)); err != nil {
		return 0, err
	}
	const typicalLiveObject = 16 << 10
	spare = int64(len(p.Before.Objects)+len(p.Changes)) * typicalLiveObject
	return spare, p.lease.Reserve(spare)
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

// resendsAll reports whether even the objects that are in both payloads get another request.
func (p *Plan) resendsAll() bool { return p.Relabels() || p.MovesTarget() }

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
