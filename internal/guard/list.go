package guard

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// List returns the objects that match. If the reader is a cache, they are its own and must not be changed.
func List(ctx context.Context, reader client.Reader, list client.ObjectList, opts ...client.ListOption) ([]client.Object, error) {
	if err := reader.List(ctx, list, append(opts, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	objects := make([]client.Object, 0, meta.LenList(list))
	err := meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(client.Object))
		return nil
	})
	return objects, err
}

// ListKeys returns the names of the objects that match.
func ListKeys(ctx context.Context, reader client.Reader, list client.ObjectList, opts ...client.ListOption) ([]client.ObjectKey, error) {
	objects, err := List(ctx, reader, list, opts...)
	keys := make([]client.ObjectKey, len(objects))
	for i, obj := range objects {
		keys[i] = client.ObjectKeyFromObject(obj)
	}
	return keys, err
}
