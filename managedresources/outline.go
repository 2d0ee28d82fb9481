package managedresources

import (
	"context"
	"maps"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// Outline is Decode for a caller that needs to know only what a payload has and what is wrong with it. It holds one
// whole object at a time. Each object of the result has just its kind, name, namespace, and annotations for the
// resource manager, and no Source has Bytes. ShareWith and OmitSchemas are ignored.
func Outline(ctx context.Context, secrets []*corev1.Secret, opts DecodeOptions) (*Payload, error) {
	opts.ShareWith, opts.OmitSchemas = nil, false
	d := &decoder{DecodeOptions: opts, outlines: true}
	if opts.Cache != nil {
		d.shelf = &opts.Cache.outlines
	}
	payload, err := d.decode(ctx, secrets)
	if err != nil {
		return nil, err
	}
	payload.parsed = nil
	for _, obj := range payload.Objects {
		obj.Source.Bytes = nil
	}
	for i := range payload.Defects {
		payload.Defects[i].Source.Bytes = nil
	}
	d.lease.Free(d.textBytes)
	return payload, nil
}

// Misfit names a field of an object whose value does not fit the kind's Go type. Only Outline looks for those.
func (p *Payload) Misfit(obj *Object) (field string, found bool) {
	field, found = p.misfits[obj]
	return field, found
}

func (p *Payload) noteMisfit(obj *Object, field string) {
	if p.misfits == nil {
		p.misfits = map[*Object]string{}
	}
	p.misfits[obj] = field
}

// reduce checks the types of an entry's object, and then drops all but its outline.
func (d *decoder) reduce(entry *parsed) error {
	whole := entry.obj
	if entry.problem == "" && resourcemanager.Reconciles(whole) {
		cost := entry.whole + resourcemanager.CostOf(whole).Making
		if err := d.lease.Use(cost); err != nil {
			return err
		}
		defer d.lease.Free(cost)
		// Nothing in a spec changes which types fit.
		if err := resourcemanager.CheckTypes(&resourcesv1alpha1.ManagedResourceSpec{}, whole); err != nil {
			entry.misfit = &err.Field
		}
		entry.keys = keyUseOf(whole)
	}

	entry.obj = &unstructured.Unstructured{}
	entry.obj.SetAPIVersion(whole.GetAPIVersion())
	entry.obj.SetKind(whole.GetKind())
	entry.obj.SetNamespace(whole.GetNamespace())
	entry.obj.SetName(whole.GetName())
	annotations := whole.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return !strings.HasPrefix(key, resourcesv1alpha1.SchemeGroupVersion.Group+"/")
	})
	if len(annotations) > 0 {
		entry.obj.SetAnnotations(annotations)
	}
	if entry.kept = documents.SizeOf(entry.obj.Object).Bytes + entry.keys.size(); entry.misfit != nil {
		entry.kept += int64(len(*entry.misfit))
	}
	return nil
}

// isWorthShelving leaves out the outlines of small documents, which are quick to make again.
func (d *decoder) isWorthShelving(entry parsed) bool {
	return entry.obj != nil && (!d.outlines || entry.whole > 16*entry.kept)
}
