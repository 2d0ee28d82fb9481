package conditions

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/cached"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/managedresources"
)

// Add starts a controller for each observed kind of the server's roles, once the cluster serves it.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs) {
	limiter, sharedShoots := server.Load.NewLimiter(), cached.NewShoots(server.Cluster.Shoots)
	for _, kind := range registry.Observed() {
		if server.Roles.Has(kind.Role) {
			r := &reconciler{Server: server, kind: kind, limiter: limiter, sharedShoots: sharedShoots}
			apis.When(kind.GVK, func(ctx context.Context) error { return r.add(ctx, mgr, apis) })
		}
	}
}

func (r *reconciler) add(ctx context.Context, mgr manager.Manager, apis *controller.APIs) error {
	metrics.OverdueWrites.WithLabelValues(r.kind.GVK.Kind) // An increase shows only if the series starts at zero.
	for name, index := range r.kind.Indexes {
		if err := mgr.GetFieldIndexer().IndexField(ctx, r.kind.New(), name, index); err != nil {
			return err
		}
	}
	all := func(ctx context.Context, cache client.Reader, _ client.Object) ([]client.ObjectKey, error) {
		return guard.ListKeys(ctx, cache, r.kind.NewList())
	}
	c, err := builder.ControllerManagedBy(mgr).
		Named(r.kind.Controller).
		WithOptions(controller.Options(16)).
		For(r.kind.New()).
		Watches(&v1alpha1.HealthGatePolicy{}, r.enqueue(guard.Watch{Affected: all}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Build(r)
	if err != nil {
		return err
	}
	if r.kind.OnSeed != nil {
		onSeed := handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, seed string) []reconcile.Request {
			keys, err := r.kind.OnSeed(ctx, r.Cache, seed)
			return requestsFor(ctx, keys, err)
		})
		if err := c.Watch(source.Channel(r.Preflights.Changed, onSeed)); err != nil {
			return err
		}
	}
	for _, watch := range append(r.checkWatches(), r.kind.Watches...) {
		apis.When(watch.GVK, func(context.Context) error {
			return c.Watch(source.Kind(mgr.GetCache(), lookup.New(watch.GVK), r.enqueue(watch)))
		})
	}
	return nil
}

// checkWatches cover what the policy's checks may look at in the seed: the watched kinds, and the namespace's Cluster.
func (r *reconciler) checkWatches() (watches []guard.Watch) {
	if !r.kind.TakesChecks {
		return nil
	}
	for _, gvk := range guard.WatchedKinds {
		watches = append(watches, guard.Watch{GVK: gvk, Affected: func(ctx context.Context, cache client.Reader, changed client.Object) ([]client.ObjectKey, error) {
			current, err := r.Policies.Current(ctx)
			if err != nil {
				return nil, err
			}
			namespace, found := current.Dependents(r.kind.GVK.Kind, managedresources.Ref{GroupVersionKind: gvk, Namespace: changed.GetNamespace(), Name: changed.GetName()})
			if !found {
				return nil, nil
			}
			return guard.ListKeys(ctx, cache, r.kind.NewList(), client.InNamespace(namespace))
		}})
	}
	return append(watches, guard.Watch{
		GVK: kinds.Cluster,
		Affected: func(ctx context.Context, cache client.Reader, cluster client.Object) ([]client.ObjectKey, error) {
			return guard.ListKeys(ctx, cache, r.kind.NewList(), client.InNamespace(cluster.GetName()))
		},
	})
}

func (r *reconciler) enqueue(watch guard.Watch) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		keys, err := watch.Affected(ctx, r.Cache, changed)
		return requestsFor(ctx, keys, err)
	})
}

func requestsFor(ctx context.Context, keys []client.ObjectKey, err error) []reconcile.Request {
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Leaving an event to the next resync")
	}
	requests := make([]reconcile.Request, len(keys))
	for i, key := range keys {
		requests[i].NamespacedName = key
	}
	return requests
}
