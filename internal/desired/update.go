package desired

import (
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// Update holds the target with the stored payload, and with the new one.
type Update struct {
	Before, After *State

	changed   []managedresources.Ref
	isChanged map[identity]bool
}

// Of returns an update that changes nothing if the new payload cannot be read whole, or has a new document that does
// not parse. Other rules tell what comes of those.
func Of(p *plan.Plan) *Update {
	stored := p.Before.Payload
	if p.MovesTarget() {
		stored = &managedresources.Payload{}
	}
	u := &Update{isChanged: map[identity]bool{}}
	var dropped []plan.Owned
	if !p.MovesTarget() {
		dropped = p.Dropped()
	}
	u.Before = (&State{reader: p.Reader, payload: stored, injected: injectedBy(p.Old), request: p.StoredRequest}).index(nil)
	u.After = (&State{
		reader: p.Reader, payload: p.After.Payload, injected: injectedBy(p.New),
		request: func(manifest *managedresources.Object, live *unstructured.Unstructured) *unstructured.Unstructured {
			sent, _ := p.Apply(manifest, live).Request()
			return sent
		},
	}).index(dropped)

	isNew := func(defect managedresources.Defect) bool { return !p.Before.HasDocument(defect.Source) }
	if !p.After.Complete() || p.After.Stalls() || slices.ContainsFunc(p.After.Defects, isNew) {
		return u
	}
	if p.Relabels() || p.MovesTarget() {
		for _, obj := range p.After.Objects {
			u.add(obj.Ref())
		}
	}
	for _, change := range p.Changes {
		if change.New != nil {
			u.add(change.Ref())
		}
	}
	for _, obj := range dropped {
		u.add(obj.Ref)
	}
	return u
}

func injectedBy(mr *resourcesv1alpha1.ManagedResource) labels.Set {
	return labels.Merge(mr.Spec.InjectLabels, labels.Set{resourcesv1alpha1.ManagedBy: resourcesv1alpha1.GardenerManager})
}

func (u *Update) add(ref managedresources.Ref) {
	if id := identify(ref); !u.isChanged[id] {
		ref.Namespace = id.namespace
		u.changed, u.isChanged[id] = append(u.changed, ref), true
	}
}

// Changes reports whether the update adds, changes or drops the object.
func (u *Update) Changes(ref managedresources.Ref) bool { return u.isChanged[identify(ref)] }

// Changed returns the objects of some kinds that the update adds, changes or drops.
func (u *Update) Changed(kinds ...schema.GroupKind) (refs []managedresources.Ref) {
	for _, ref := range u.changed {
		if slices.Contains(kinds, ref.GroupKind()) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Namespaces returns those in which the update adds, changes or drops an object of some kinds, sorted.
func (u *Update) Namespaces(kinds ...schema.GroupKind) (namespaces []string) {
	for _, ref := range u.Changed(kinds...) {
		namespaces = append(namespaces, ref.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// Predecessor returns what an object is before the update. One that the stored payload lacks, and that cannot be read,
// counts as new.
func (u *Update) Predecessor(ctx context.Context, obj Object) Object {
	if !obj.Own {
		return obj
	}
	before, _ := u.Before.Get(ctx, obj.Ref())
	return before
}

// Adds reports whether the ManagedResource has not had the object so far.
func (u *Update) Adds(ref managedresources.Ref) bool {
	_, dropped := u.After.dropped[identify(ref)]
	return !dropped && u.Before.payload.Find(ref) == nil
}
