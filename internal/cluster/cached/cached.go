// Package cached says what the server's watch caches keep, and reads from them. They keep only listed fields, so a
// cached object must never be written back.
package cached

import (
	"context"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
)

// Options are for the manager's cache.
func Options() cache.Options {
	ours := cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", v1alpha1.ConfigurationName)}
	return cache.Options{
		DefaultTransform: func(cached any) (any, error) {
			if obj, ok := cached.(client.Object); ok {
				strip(obj)
			}
			return cached, nil
		},
		ByObject: map[client.Object]cache.ByObject{
			&admissionregistrationv1.ValidatingWebhookConfiguration{}: ours,
			&admissionregistrationv1.MutatingWebhookConfiguration{}:   ours,
		},
	}
}

// Reader gets Secrets, unstructured lists, and unstructured objects of kinds that are not watched, from the API
// server. It gets all else from the cache.
type Reader struct {
	Cache, Direct client.Reader
}

// Get implements client.Reader.
func (r Reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	switch into := into.(type) {
	case *corev1.Secret:
		return r.Direct.Get(ctx, key, into, opts...)
	case *unstructured.Unstructured:
		gvk := into.GroupVersionKind()
		if !slices.Contains(guard.WatchedKinds, gvk) {
			return r.Direct.Get(ctx, key, into, opts...)
		}
		// Asking the cache for an unstructured object would start a second watch of the kind.
		typed := lookup.New(gvk)
		if err := r.Cache.Get(ctx, key, typed, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		return convert(typed, into)
	default:
		return r.Cache.Get(ctx, key, into, opts...)
	}
}

// convert keeps the kind that into has, since a Go type may not name its own.
func convert(typed client.Object, into *unstructured.Unstructured) (err error) {
	gvk := into.GroupVersionKind()
	into.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	into.SetGroupVersionKind(gvk)
	return err
}

// List implements client.Reader.
func (r Reader) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if _, ok := into.(*unstructured.UnstructuredList); ok {
		return r.Direct.List(ctx, into, opts...)
	}
	return r.Cache.List(ctx, into, opts...)
}
