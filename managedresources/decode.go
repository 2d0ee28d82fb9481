package managedresources

import (
	"context"
	"fmt"
	"maps"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/kinds"
)

// DecodeOptions say how the objects of a payload are told apart.
type DecodeOptions struct {
	// Equivalences are the ManagedResource's spec.equivalences.
	Equivalences [][]metav1.GroupKind
	// IsClusterScoped is asked once about each kind that is neither built in nor defined in the payload. Without it,
	// such kinds count as namespaced.
	IsClusterScoped func(schema.GroupVersionKind) bool
	// Cache may be nil.
	Cache *Cache
	// ShareWith is another result of Decode, or nil. A document that it has too is neither parsed nor stored again, so
	// the objects of neither payload may be changed.
	ShareWith *Payload
	// OmitSchemas lets Decode put null for the openAPIV3Schema of CRDs in a payload of over 1 MiB, and so skip most of
	// the parsing. The defects and all other fields stay the same. Call RestoreSchemas before Diff.
	OmitSchemas bool
}

// Decode reads a payload from its Secrets, given in the order of spec.secretRefs. Broken documents are no error: they
// become the payload's Defects. A payload past the limits gives an error that wraps ErrTooLarge.
func Decode(ctx context.Context, secrets []*corev1.Secret, opts DecodeOptions) (*Payload, error) {
	d := &decoder{DecodeOptions: opts}
	if opts.Cache != nil {
		d.shelf = &opts.Cache.objects
	}
	return d.decode(ctx, secrets)
}

// decoder reads one payload. If the context has a lease, the payload's memory stays in use there after a success.
type decoder struct {
	DecodeOptions
	*unpacked
	shelf *shelf
	// outlines is set if only the outline of each object is kept. dropped then counts the bytes of all the rest.
	outlines bool
	dropped  int64
	// omits is set if CRDs are read without their schemas.
	omits bool
}

// parsed is what becomes of a document that parses.
type parsed struct {
	// obj is nil for a document that is null. It has the namespace that the document gives it.
	obj *unstructured.Unstructured
	// problem is set if the resource manager cannot address the object.
	problem string
	// defines is the kind that the object defines, if it is a CRD.
	defines       schema.GroupKind
	clusterScoped bool
	lacksSchemas  bool
	// misfit is set in an outline if a field has a value of the wrong type.
	misfit *string
	// keys are set in an outline.
	keys keyUse
	// whole is the memory that the whole object takes, and kept is that of obj.
	whole, kept int64
}

func (d *decoder) decode(ctx context.Context, secrets []*corev1.Secret) (_ *Payload, err error) {
	d.unpacked, err = unpack(ctx, secrets)
	defer func() {
		if err != nil {
			d.free()
		}
	}()
	if err != nil {
		return nil, err
	}

	d.omits = d.omitsSchemas()
	payload := &Payload{Defects: d.defects, parsed: make(map[documents.Identity]parsed, len(d.docs)), omitted: map[*Object]documents.Document{}}
	clusterScoped := map[schema.GroupKind]bool{}
	for _, doc := range d.docs {
		if err := ctx.Err(); err != nil {
			return nil, fmt.Errorf("decoding %s: %w", doc.source, err)
		}
		identity, sound := doc.Identity()
		entry, defect, err := d.read(doc, identity, sound)
		switch {
		case err != nil:
			return nil, err
		case defect != nil:
			doc.source.Line = defect.Line
			payload.Defects = append(payload.Defects, Defect{Source: doc.source, Problem: defect.Problem, Stalls: defect.Stalls})
			continue
		}
		payload.parsed[identity] = entry
		if payload.add(entry, doc); !entry.defines.Empty() {
			clusterScoped[entry.defines] = entry.clusterScoped
		}
	}
	payload.placeInNamespaces(clusterScoped, d.IsClusterScoped)
	payload.index(d.Equivalences)
	return payload, nil
}

// read parses a document only if neither the other payload nor the cache has it.
func (d *decoder) read(doc sourcedDocument, identity documents.Identity, sound bool) (entry parsed, defect *documents.Error, err error) {
	if sound && d.ShareWith != nil {
		if shared, ok := d.ShareWith.parsed[identity]; ok && (d.OmitSchemas || !shared.lacksSchemas) {
			return shared, nil, nil
		}
	}
	if d.omits {
		if entry, err = d.parseWithoutSchemas(doc); err != nil || entry.obj != nil {
			return entry, nil, err
		}
	}
	entry, shelved := d.shelf.get(identity)
	if !shelved || !sound {
		if entry, defect, err = d.parse(doc); err != nil || defect != nil {
			return parsed{}, defect, err
		}
		shelved = d.isWorthShelving(entry) && d.shelf.put(identity, entry)
	}
	if err := d.use(entry.kept); err != nil {
		return parsed{}, nil, err
	}
	// An outline gives up where Decode would, which bounds the time that it takes.
	if d.dropped += entry.whole - entry.kept; d.outlines {
		err = d.lease.Allows(d.dropped)
	}
	if shelved {
		entry.obj = entry.obj.DeepCopy()
	}
	return entry, nil, err
}

func (d *decoder) parse(doc sourcedDocument) (entry parsed, defect *documents.Error, _ error) {
	if doc.Tokens() > documents.MaxTokens {
		return parsed{}, nil, fmt.Errorf("%s has too many keys and items to be parsed safely", doc.source)
	}
	cost := doc.ParseCost()
	if err := d.lease.Use(cost); err != nil {
		return parsed{}, nil, err
	}
	entry.obj, defect = doc.Parse()
	if d.lease.Free(cost); entry.obj == nil {
		return entry, defect, nil
	}
	entry.problem, entry.whole = unusable(entry.obj), documents.SizeOf(entry.obj.Object).Bytes
	entry.kept = entry.whole
	if definition, ok := kinds.DefinitionIn(entry.obj); ok && entry.problem == "" {
		entry.defines, entry.clusterScoped = definition.GroupKind(), definition.IsClusterScoped()
	}
	if d.outlines {
		return entry, nil, d.reduce(&entry)
	}
	return entry, nil, nil
}

func (p *Payload) add(entry parsed, doc sourcedDocument) {
	switch {
	case entry.obj == nil:
	case entry.problem == "":
		obj := &Object{Unstructured: entry.obj, Source: doc.source}
		if p.Objects = append(p.Objects, obj); entry.misfit != nil {
			p.noteMisfit(obj, *entry.misfit)
		}
		if p.noteKeys(obj, entry.keys); entry.lacksSchemas {
			p.omitted[obj] = doc.Document
		}
	case entry.obj.GetAnnotations()[resourcesv1alpha1.Mode] != resourcesv1alpha1.ModeIgnore:
		p.Defects = append(p.Defects, Defect{Source: doc.source, Problem: entry.problem})
	}
}

// unusable says why the resource manager cannot address the object, if it cannot.
func unusable(obj *unstructured.Unstructured) string {
	gvk := obj.GroupVersionKind()
	switch {
	case obj.GetKind() == "List",
		strings.HasSuffix(gvk.Kind, "List") && obj.IsList() && (obj.GetName() == "" || kinds.IsBuiltInGroup(gvk.Group)):
		return "it is a List, which the resource manager does not expand; give each item a document of its own"
	case obj.GetAPIVersion() == "":
		return "apiVersion is missing or is not text"
	case obj.GetKind() == "":
		return "kind is missing or is not text"
	case gvk.Version == "":
		return "apiVersion is not of the form group/version"
	case obj.GetName() == "":
		return "metadata.name is missing or is not text"
	default:
		return ""
	}
}

// placeInNamespaces takes the scopes of the kinds that the payload defines.
func (p *Payload) placeInNamespaces(clusterScoped map[schema.GroupKind]bool, ask func(schema.GroupVersionKind) bool) {
	for _, obj := range p.Objects {
		gvk := obj.GroupVersionKind()
		kind := gvk.GroupKind()
		if _, known := clusterScoped[kind]; !known {
			clusterScoped[kind] = kinds.IsClusterScoped(kind) || !kinds.IsBuiltInGroup(gvk.Group) && ask != nil && ask(gvk)
		}
		if clusterScoped[kind] {
			obj.placeIn("")
		} else if obj.GetNamespace() == "" {
			obj.placeIn(metav1.NamespaceDefault)
		}
	}
}

// placeIn leaves the parsed object as it is, since another payload may share it and give its kind another scope.
func (o *Object) placeIn(namespace string) {
	metadata, _ := o.Object["metadata"].(map[string]any)
	if _, named := metadata["namespace"]; named || namespace != "" {
		o.Unstructured = &unstructured.Unstructured{Object: maps.Clone(o.Object)}
		o.Object["metadata"] = maps.Clone(metadata)
		o.SetNamespace(namespace)
	}
}
