// Package managedresources builds, applies, waits for and deletes Gardener's ManagedResources, and reads their
// payloads the way gardener-resource-manager does.
package managedresources

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/documents"
)

// Payload is the content of a ManagedResource's Secrets.
type Payload struct {
	// Objects are in the order of the Secrets, their sorted keys and their documents.
	Objects []*Object
	// Defects are the documents that hold no usable object.
	Defects []Defect

	// equivalent maps a kind to the one that stands for all its equivalents.
	equivalent map[schema.GroupKind]schema.GroupKind
	copies     map[identity][]*Object
	// parsed holds the documents for another payload to share.
	parsed  map[documents.Identity]parsed
	misfits map[*Object]string
	keys    map[*Object]keyUse
	// omitted holds the documents of the objects that lack their schemas.
	omitted map[*Object]documents.Document
}

// Object is a manifest of a payload. Its namespace is the one that the resource manager would use.
type Object struct {
	*unstructured.Unstructured
	Source Source
}

// Defect is a document that the resource manager cannot use.
type Defect struct {
	Source Source
	// Problem quotes nothing from the document.
	Problem string
	// Stalls is set if the resource manager would never finish reading the payload. It then deletes nothing.
	Stalls bool
}

// Source is where a document stands.
type Source struct {
	Secret, Key string
	// Document counts the key's non-empty documents from 1. It is 0 if the key as a whole is meant.
	Document int
	// Line counts from the start of the key's unpacked text. For a defect it is the line of the fault.
	Line int
	// Bytes are the document itself.
	Bytes []byte
}

func (s Source) String() string {
	if s.Document == 0 {
		return fmt.Sprintf("Secret %q, key %q", s.Secret, s.Key)
	}
	return fmt.Sprintf("Secret %q, key %q, document %d, line %d", s.Secret, s.Key, s.Document, s.Line)
}

// Ref names an object. Its namespace is empty if the kind is cluster-scoped.
type Ref struct {
	schema.GroupVersionKind
	Namespace, Name string
}

// Ref returns the object's name and kind.
func (o *Object) Ref() Ref {
	return Ref{GroupVersionKind: o.GroupVersionKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Copies returns the manifests that the resource manager takes for that object, whatever their API version.
func (p *Payload) Copies(ref Ref) []*Object { return p.copies[p.identify(ref)] }

// Find returns the last of an object's copies, or nil.
func (p *Payload) Find(ref Ref) *Object {
	if copies := p.Copies(ref); len(copies) > 0 {
		return copies[len(copies)-1]
	}
	return nil
}

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func (p *Payload) identify(ref Ref) identity {
	id := identity{kind: ref.GroupKind(), namespace: ref.Namespace, name: ref.Name}
	if kind, ok := p.equivalent[id.kind]; ok {
		id.kind = kind
	}
	if id.namespace == "" {
		id.namespace = metav1.NamespaceDefault
	}
	return id
}

// movedKinds have left the group "extensions". The resource manager treats both homes as one.
var movedKinds = [][]metav1.GroupKind{
	{{Group: "apps", Kind: "DaemonSet"}, {Group: "extensions", Kind: "DaemonSet"}},
	{{Group: "apps", Kind: "Deployment"}, {Group: "extensions", Kind: "Deployment"}},
	{{Group: "apps", Kind: "ReplicaSet"}, {Group: "extensions", Kind: "ReplicaSet"}},
	{{Group: "apps", Kind: "StatefulSet"}, {Group: "extensions", Kind: "StatefulSet"}},
	{{Group: "networking.k8s.io", Kind: "Ingress"}, {Group: "extensions", Kind: "Ingress"}},
	{{Group: "networking.k8s.io", Kind: "NetworkPolicy"}, {Group: "extensions", Kind: "NetworkPolicy"}},
}

func (p *Payload) index(equivalences [][]metav1.GroupKind) {
	p.equivalent = map[schema.GroupKind]schema.GroupKind{}
	for _, set := range slices.Concat(movedKinds, equivalences) {
		if len(set) == 0 {
			continue
		}
		first := schema.GroupKind(set[0])
		for _, kind := range set {
			if known, ok := p.equivalent[schema.GroupKind(kind)]; ok {
				first = known
				break
			}
		}
		for _, kind := range set {
			p.equivalent[schema.GroupKind(kind)] = first
		}
	}
	p.copies = make(map[identity][]*Object, len(p.Objects))
	for _, obj := range p.Objects {
		id := p.identify(obj.Ref())
		p.copies[id] = append(p.copies[id], obj)
	}
}
