package controllers

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/managedresources"
)

// follow has a controller react to another kind, once the cluster serves it.
func (s *set) follow(c controller.Controller, gvk schema.GroupVersionKind, affected handler.MapFunc) {
	s.when(gvk, func(context.Context) error {
		return c.Watch(source.Kind(s.mgr.GetCache(), newTyped(gvk), handler.EnqueueRequestsFromMapFunc(affected)))
	})
}

// followSeed has the controller react to what its objects' checks may look at: the watched kinds, and the
// Cluster. owners, which may be nil, adds the objects that have applied something.
func (r *refresher[T]) followSeed(c controller.Controller, owners func(context.Context, managedresources.Ref) []reconcile.Request) {
	for _, gvk := range watchedKinds {
		r.follow(c, gvk, func(ctx context.Context, obj client.Object) []reconcile.Request {
			var requests []reconcile.Request
			ref := managedresources.Ref{GroupVersionKind: gvk, Namespace: obj.GetNamespace(), Name: obj.GetName()}
			if owners != nil {
				requests = owners(ctx, ref)
			}
			// If the policy cannot be read, neither can a reconciliation run.
			if current, err := r.Policies.Current(ctx); err == nil {
				if namespace, found := current.Dependents(r.kind, ref); found {
					requests = append(requests, r.all(ctx, client.InNamespace(namespace))...)
				}
			}
			return requests
		})
	}
	r.follow(c, extensionsv1alpha1.SchemeGroupVersion.WithKind("Cluster"), func(ctx context.Context, cluster client.Object) []reconcile.Request {
		return r.all(ctx, client.InNamespace(cluster.GetName()))
	})
}
