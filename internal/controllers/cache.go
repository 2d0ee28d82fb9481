package controllers

import (
	"context"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
)

// watchedKinds are followed in the seed. Other workloads, and those in shoots, are read at each resync.
var watchedKinds = []schema.GroupVersionKind{
	kinds.CronJob.WithVersion("v1"), kinds.DaemonSet.WithVersion("v1"), kinds.Deployment.WithVersion("v1"),
	kinds.Job.WithVersion("v1"), kinds.StatefulSet.WithVersion("v1"), kinds.ManagedResource,
}

// CacheOptions keep only what the reconcilers read. Cached objects are never written back.
func CacheOptions() cache.Options {
	ours := cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", v1alpha1.ConfigurationName)}
	return cache.Options{
		DefaultTransform: strip,
		ByObject: map[client.Object]cache.ByObject{
			&admissionregistrationv1.ValidatingWebhookConfiguration{}: ours,
			&admissionregistrationv1.MutatingWebhookConfiguration{}:   ours,
		},
	}
}

// cachedReader reads from the caches whatever is asked for by its Go type, Secrets aside, and the watched kinds.
type cachedReader struct {
	client.Reader
	live client.Reader
}

func (r cachedReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	switch into := into.(type) {
	case *corev1.Secret:
		return r.live.Get(ctx, key, into, opts...)
	case *unstructured.Unstructured:
		gvk := into.GroupVersionKind()
		if !slices.Contains(watchedKinds, gvk) {
			return r.live.Get(ctx, key, into, opts...)
		}
		typed := newTyped(gvk)
		err := r.Reader.Get(ctx, key, typed, client.UnsafeDisableDeepCopy)
		if err == nil {
			into.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
			into.SetGroupVersionKind(gvk)
		}
		return err
	default:
		return r.Reader.Get(ctx, key, into, opts...)
	}
}

// newTyped takes a kind that is in the scheme.
func newTyped(gvk schema.GroupVersionKind) client.Object {
	obj, _ := lookup.Scheme.New(gvk)
	typed, _ := obj.(client.Object)
	return typed
}
