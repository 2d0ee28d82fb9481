package live

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Reader returns the target as a reader of unstructured objects, for checks.
func (t *Target) Reader() client.Reader { return reader{t} }

type reader struct{ target *Target }

func (r reader) endpoint(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	endpoint, err := r.target.endpoint(ctx, gvk, namespace)
	if endpoint == nil && err == nil {
		return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
	}
	return endpoint, steady(err)
}

func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	obj, ok := into.(*unstructured.Unstructured)
	if !ok {
		return fmt.Errorf("cannot read into %T", into)
	}
	endpoint, err := r.endpoint(ctx, obj.GroupVersionKind(), key.Namespace)
	if err != nil {
		return err
	}
	read, err := endpoint.Get(ctx, key.Name, metav1.GetOptions{})
	if err == nil {
		read.SetManagedFields(nil)
		*obj = *read
	}
	return steady(err)
}

func (r reader) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	list, ok := into.(*unstructured.UnstructuredList)
	if !ok {
		return fmt.Errorf("cannot read into %T", into)
	}
	gvk, options := list.GroupVersionKind(), (&client.ListOptions{}).ApplyOptions(opts)
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	endpoint, err := r.endpoint(ctx, gvk, options.Namespace)
	if err != nil {
		return err
	}
	read, err := endpoint.List(ctx, *options.AsListOptions())
	if err == nil {
		*list = *read
	}
	return steady(err)
}

// steady drops the URL from the error of a dead shoot. It depends on what happens to be cached, and would change a
// condition's message while nothing else does.
func steady(err error) error {
	if errors.Is(err, errShootDown) {
		return errShootDown
	}
	return err
}
