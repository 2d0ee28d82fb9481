package controllers

import (
	"context"
	"hash/maphash"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/status"
)

// plan is what must be written to an object.
type plan struct {
	// status goes to the subresource, and metadata to the object itself.
	status, metadata status.Patch
	// recheck is when time alone will change the plan, or zero.
	recheck time.Time
	// idle is set if the object needs no resync.
	idle bool
}

func (p plan) writes() bool { return len(p.status)+len(p.metadata) > 0 }

// refresher keeps healthgate's conditions and annotations on the objects of one kind.
type refresher[T client.Object] struct {
	*set
	kind      string
	newObject func() T
	newList   func() client.ObjectList
	plan      func(context.Context, *gate.Gate, T) (plan, error)
}

// builder returns a controller that follows the objects and the policy.
func (r *refresher[T]) builder(name string) *builder.Builder {
	return builder.ControllerManagedBy(r.mgr).
		Named(name).
		WithOptions(controllerOptions(16)).
		For(r.newObject()).
		Watches(&v1alpha1.HealthGatePolicy{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
			return r.all(ctx)
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
}

// all returns a request for each cached object that matches.
func (r *refresher[T]) all(ctx context.Context, opts ...client.ListOption) []reconcile.Request {
	var requests []reconcile.Request
	list := r.newList()
	err := r.mgr.GetCache().List(ctx, list, append(opts, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if obj, ok := item.(client.Object); ok {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
			}
			return nil
		})
	}
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Leaving an event to the next resync")
	}
	return requests
}

// Reconcile plans from the caches, and if that calls for a write, once more from the current state. So rest costs no
// request, and a cache that lags never undoes what a webhook has just written.
func (r *refresher[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	current, err := r.Policies.Current(ctx)
	if err != nil || current.Mode == v1alpha1.ModeOff {
		return reconcile.Result{}, err
	}
	defer r.refreshes.enter(ctx)()
	cached := r.Cluster
	cached.Reader = cachedReader{r.mgr.GetCache(), r.Cluster.Reader}

	var (
		obj T
		p   plan
	)
	for i, view := range []struct {
		objects client.Reader
		cluster gate.Cluster
	}{{r.mgr.GetCache(), cached}, {r.Cluster.Reader, r.Cluster}} {
		obj = r.newObject()
		if err := view.objects.Get(ctx, request.NamespacedName, obj); err != nil || obj.GetDeletionTimestamp() != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		if i == 0 && current.ReadsMore(r.kind, obj) {
			continue // The caches hold too little.
		}
		if p, err = r.plan(ctx, &gate.Gate{Cluster: view.cluster, Policy: current, Now: time.Now(), Own: r.Own, Memory: r.Memory}, obj); err != nil {
			return reconcile.Result{}, err
		}
		if !p.writes() {
			break
		}
	}
	if err := status.Write(ctx, r.client, obj, p.status, p.metadata); err != nil || p.idle {
		return reconcile.Result{}, unlessOutdated(err)
	}

	// A resync gives way to whatever a watch has seen.
	after, priority := untilTurn(request.String(), current.SyncPeriod.Duration, time.Now()), handler.LowPriority
	if due := max(time.Until(p.recheck), 0) + 10*time.Millisecond; !p.recheck.IsZero() && due < after {
		after, priority = due, 0
	}
	return reconcile.Result{RequeueAfter: after, Priority: &priority}, nil
}

var turnSeed = maphash.MakeSeed()

// untilTurn gives each object a moment of its own in the period, so that those that were queued together spread evenly.
func untilTurn(name string, period time.Duration, now time.Time) time.Duration {
	offset := time.Duration(maphash.String(turnSeed, name)>>1) % period
	return period - (time.Duration(now.UnixNano())+offset)%period
}
