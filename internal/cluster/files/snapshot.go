// Package files reads Kubernetes objects from YAML and JSON files, and serves them in place of a cluster.
package files

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
)

// Snapshot is a client.Reader over objects from files. Get falls back to another reader if there is one.
type Snapshot struct {
	objects []Object
	byName  map[objectName]Object
	byKind  map[schema.GroupKind][]Object
	defined map[schema.GroupKind]kinds.Definition
	below   client.Reader
}

type objectName struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

// New stores the objects as an API server would, in the given namespace if they need one and name none. Of two with
// the same name the later counts. below may be nil.
func New(objects []Object, namespace string, below client.Reader) *Snapshot {
	s := &Snapshot{objects: objects, byName: map[objectName]Object{}, byKind: map[schema.GroupKind][]Object{}, defined: map[schema.GroupKind]kinds.Definition{}, below: below}
	for _, obj := range objects {
		if definition, ok := kinds.DefinitionIn(obj.Unstructured); ok {
			s.defined[definition.GroupKind()] = definition
		}
	}
	for _, obj := range objects {
		kind := obj.GroupVersionKind().GroupKind()
		if s.isClusterScoped(kind) {
			obj.SetNamespace("")
		} else if obj.GetNamespace() == "" {
			obj.SetNamespace(namespace)
		}
		if kind == kinds.Secret {
			foldStringData(obj.Unstructured)
		}
		s.byName[objectName{kind, client.ObjectKeyFromObject(obj)}], s.byKind[kind] = obj, append(s.byKind[kind], obj)
	}
	return s
}

var clusterScopedAddOns = []schema.GroupKind{
	{Group: "cert-manager.io", Kind: "ClusterIssuer"},
	{Group: "core.gardener.cloud", Kind: "CloudProfile"},
	{Group: "core.gardener.cloud", Kind: "Seed"},
	{Group: "extensions.gardener.cloud", Kind: "Cluster"},
	{Group: v1alpha1.GroupVersion.Group, Kind: "HealthGatePolicy"},
	{Group: v1alpha1.GroupVersion.Group, Kind: "Release"},
}

func (s *Snapshot) isClusterScoped(kind schema.GroupKind) bool {
	return kinds.IsClusterScoped(kind) || s.defined[kind].IsClusterScoped() || slices.Contains(clusterScopedAddOns, kind)
}

// foldStringData lets stringData overwrite data, key by key. Read has checked the types of both.
func foldStringData(secret *unstructured.Unstructured) {
	plain, _, _ := unstructured.NestedNullCoercingStringMap(secret.Object, "stringData")
	if len(plain) == 0 {
		return
	}
	data, _, _ := unstructured.NestedNullCoercingStringMap(secret.Object, "data")
	if data == nil {
		data = map[string]string{}
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	delete(secret.Object, "stringData")
	_ = unstructured.SetNestedStringMap(secret.Object, data, "data") // A top-level field can always be set.
}

// Find returns the object of that kind and name from the files.
func (s *Snapshot) Find(kind schema.GroupKind, key client.ObjectKey) (_ Object, found bool) {
	obj, found := s.byName[objectName{kind, key}]
	return obj, found
}

// Get implements client.Reader.
func (s *Snapshot) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	gvk, err := apiutil.GVKForObject(into, lookup.Scheme)
	if err != nil {
		return err
	}
	if s.isClusterScoped(gvk.GroupKind()) {
		key.Namespace = ""
	}
	obj, ok := s.byName[objectName{gvk.GroupKind(), key}]
	switch {
	case ok:
		if err := kinds.Unmarshal(obj.Unstructured, into); err != nil {
			return fmt.Errorf("%s: not a valid %s", obj.Origin, gvk)
		}
		return nil
	case s.below != nil:
		return s.below.Get(ctx, key, into, opts...)
	default:
		return apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, key.Name)
	}
}

// List implements client.Reader. It ignores all options but the namespace and the labels. If there is a fallback
// reader, List returns that reader's objects and none from the files.
func (s *Snapshot) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if s.below != nil {
		return s.below.List(ctx, into, opts...)
	}
	gvk, err := apiutil.GVKForObject(into, lookup.Scheme)
	if err != nil {
		return err
	}
	kind := schema.GroupKind{Group: gvk.Group, Kind: strings.TrimSuffix(gvk.Kind, "List")}
	options := (&client.ListOptions{}).ApplyOptions(opts)

	var list unstructured.UnstructuredList
	for _, obj := range s.byKind[kind] {
		if s.byName[objectName{kind, client.ObjectKeyFromObject(obj)}] == obj && (options.Namespace == "" || options.Namespace == obj.GetNamespace()) &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(obj.GetLabels()))) {
			list.Items = append(list.Items, *obj.Unstructured)
		}
	}
	if generic, ok := into.(*unstructured.UnstructuredList); ok {
		generic.Items = list.Items
		return nil
	}
	return kinds.Unmarshal(&unstructured.Unstructured{Object: list.UnstructuredContent()}, into)
}
