// Package desired shows a target cluster as the resource manager leaves it with one payload: the payload's objects
// over the live ones. A fault that shows after an update and not before is one that the update causes.
package desired

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/managedresources"
)

// Object is a manifest or a live object, and must not be changed. The zero value is one that does not exist.
type Object struct {
	*unstructured.Unstructured
	// Own is set if it is a manifest that the resource manager keeps the live object in line with.
	Own bool
}

// Exists is false for the zero value.
func (o Object) Exists() bool { return o.Unstructured != nil }

// Ref returns the object's name and kind.
func (o Object) Ref() managedresources.Ref {
	return managedresources.Ref{GroupVersionKind: o.GroupVersionKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// State reads the target only for what the payload does not tell. It is safe for concurrent use.
type State struct {
	reader   *plan.Reader
	payload  *managedresources.Payload
	injected labels.Set
	// request returns what the resource manager would send for a manifest, or nil. live may be nil.
	request func(manifest *managedresources.Object, live *unstructured.Unstructured) *unstructured.Unstructured

	own     map[place][]Object
	dropped map[identity]plan.Owned
	keys    parallel.Memo[*unstructured.Unstructured, podspec.Keys]
}

// place is a kind in a namespace.
type place struct {
	kind      schema.GroupKind
	namespace string
}

// identity is the same for all API versions of an object.
type identity struct {
	place
	name string
}

func identify(ref managedresources.Ref) identity {
	if kinds.IsClusterScoped(ref.GroupKind()) {
		ref.Namespace = ""
	}
	return identity{place{ref.GroupKind(), ref.Namespace}, ref.Name}
}

func (s *State) index(dropped []plan.Owned) *State {
	s.own, s.dropped = map[place][]Object{}, make(map[identity]plan.Owned, len(dropped))
	for _, obj := range s.payload.Objects {
		if ref := obj.Ref(); s.payload.Find(ref) == obj && resourcemanager.Reconciles(obj) {
			at := identify(ref).place
			s.own[at] = append(s.own[at], Object{obj.Unstructured, true})
		}
	}
	for _, obj := range dropped {
		s.dropped[identify(obj.Ref)] = obj
	}
	return s
}

// FromPayload returns the object if it is the payload's own, and reads nothing.
func (s *State) FromPayload(ref managedresources.Ref) Object {
	if manifest := s.payload.Find(ref); manifest != nil && resourcemanager.Reconciles(manifest) {
		return Object{manifest.Unstructured, true}
	}
	return Object{}
}

// Get returns one object.
func (s *State) Get(ctx context.Context, ref managedresources.Ref) (Object, error) {
	if own := s.FromPayload(ref); own.Exists() {
		return own, nil
	}
	live, err := s.reader.Live(ctx, ref)
	if live != nil {
		return s.unlessDeleted(live), nil
	}
	// The resource manager creates an object that it is told to ignore, and then leaves it alone.
	if manifest := s.payload.Find(ref); manifest != nil && !resourcemanager.Releases(manifest) && err == nil {
		return Object{Unstructured: manifest.Unstructured}, nil
	}
	if dropped, ok := s.dropped[identify(ref)]; ok && !resourcemanager.Keeps(dropped.Known) {
		return Object{}, nil
	}
	return Object{}, err
}

func (s *State) unlessDeleted(live *unstructured.Unstructured) Object {
	obj := Object{Unstructured: live}
	if _, dropped := s.dropped[identify(obj.Ref())]; dropped && !resourcemanager.Keeps(live) {
		return Object{}
	}
	return obj
}

// Own returns the payload's own objects of a kind in a namespace, and reads nothing. The list must not be changed.
func (s *State) Own(kind schema.GroupKind, namespace string) []Object {
	return s.own[place{kind, namespace}]
}

// Others returns the live objects that stay, and that are not the payload's own. An empty namespace stands for all.
// With an error it returns those that it could read.
func (s *State) Others(ctx context.Context, selection plan.Selection) (others []Object, _ error) {
	list, err := s.reader.List(ctx, selection)
	for _, live := range list {
		if obj := s.unlessDeleted(live); obj.Exists() && !s.FromPayload(obj.Ref()).Exists() {
			others = append(others, obj)
		}
	}
	return others, err
}

// List returns the objects of a kind in a namespace, whose version must be v1. With an error it still returns the
// payload's own.
func (s *State) List(ctx context.Context, kind schema.GroupKind, namespace string) ([]Object, error) {
	others, err := s.Others(ctx, plan.Selection{GroupVersionKind: kind.WithVersion("v1"), Namespace: namespace})
	return slices.Concat(s.Own(kind, namespace), others), err
}

// KeysOf reads each ConfigMap or Secret once, since many pods may need many of its keys.
func (s *State) KeysOf(obj Object) podspec.Keys {
	keys, _ := s.keys.Get(obj.Unstructured, func() (podspec.Keys, error) {
		keys, _ := podspec.KeysOf(obj.Unstructured)
		return keys, nil
	})
	return keys
}

// NamespaceLabels returns the labels of a namespace, which the resource manager merges with those that others have set.
func (s *State) NamespaceLabels(ctx context.Context, name string) (labels.Set, error) {
	ref := managedresources.Ref{GroupVersionKind: kinds.Namespace.WithVersion("v1"), Name: name}
	namespace, err := s.reader.Live(ctx, ref)
	if manifest := s.payload.Find(ref); manifest != nil && (resourcemanager.Reconciles(manifest) || namespace == nil) {
		namespace = s.request(manifest, namespace)
	}
	all := labels.Set{corev1.LabelMetadataName: name}
	if namespace != nil {
		all = labels.Merge(namespace.GetLabels(), all)
	}
	return all, err
}
