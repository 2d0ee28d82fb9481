package managedresources

import (
	"context"
	"fmt"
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
}

// Decode reads a payload from its Secrets, given in the order of spec.secretRefs. Broken documents are no error: they
// become the payload's Defects. A payload past the limits gives an error that wraps ErrTooLarge.
func Decode(ctx context.Context, secrets []*corev1.Secret, opts DecodeOptions) (*Payload, error) {
	docs, defects, err := unpack(secrets)
	if err != nil {
		return nil, err
	}
	payload := &Payload{Defects: defects}
	for _, doc := range docs {
		if err := ctx.Err(); err != nil {
			return nil, fmt.Errorf("decoding %s: %w", doc.source, err)
		}
		if doc.Tokens() > documents.MaxTokens {
			return nil, fmt.Errorf("%s has too many keys and items to be parsed safely", doc.source)
		}
		payload.add(doc, opts.Cache)
	}
	payload.placeInNamespaces(opts.IsClusterScoped)
	payload.index(opts.Equivalences)
	return payload, nil
}

func (p *Payload) add(doc sourcedDocument, cache *Cache) {
	obj, err := cache.parse(doc.Document)
	switch {
	case err != nil:
		doc.source.Line = err.Line
		p.Defects = append(p.Defects, Defect{Source: doc.source, Problem: err.Problem, Stalls: err.Stalls})
	case obj == nil:
	case unusable(obj) == "":
		p.Objects = append(p.Objects, &Object{Unstructured: obj, Source: doc.source})
	case obj.GetAnnotations()[resourcesv1alpha1.Mode] != resourcesv1alpha1.ModeIgnore:
		p.Defects = append(p.Defects, Defect{Source: doc.source, Problem: unusable(obj)})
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

func (p *Payload) placeInNamespaces(ask func(schema.GroupVersionKind) bool) {
	clusterScoped := map[schema.GroupKind]bool{}
	for _, obj := range p.Objects {
		if definition, ok := kinds.DefinitionIn(obj.Unstructured); ok {
			clusterScoped[definition.GroupKind()] = definition.IsClusterScoped()
		}
	}
	for _, obj := range p.Objects {
		gvk := obj.GroupVersionKind()
		kind := gvk.GroupKind()
		if _, known := clusterScoped[kind]; !known {
			clusterScoped[kind] = kinds.IsClusterScoped(kind) || !kinds.IsBuiltInGroup(gvk.Group) && ask != nil && ask(gvk)
		}
		if clusterScoped[kind] {
			obj.SetNamespace("")
		} else if obj.GetNamespace() == "" {
			obj.SetNamespace(metav1.NamespaceDefault)
		}
	}
}
