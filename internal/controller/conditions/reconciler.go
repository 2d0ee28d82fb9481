// Package conditions keeps healthgate's conditions and annotations up to date on the objects of every observed kind.
package conditions

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/cached"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
)

type reconciler struct {
	*controller.Server
	kind    *guard.Observed
	limiter load.Limiter
	waits   waits
	// sharedShoots stands in for the server's shoots in the pass that reads from the cache.
	sharedShoots lookup.Shoots
}

// Reconcile computes from the cache, and if that calls for a write, once more from the current state. So an object at
// rest costs no request of its own, and a cache that lags never undoes what a webhook has just written.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	current, err := r.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if current.Mode == v1alpha1.ModeOff {
		r.waits.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	defer r.limiter.Acquire(ctx)()

	obj, err := r.get(ctx, r.Cache, request.NamespacedName)
	if obj == nil {
		return reconcile.Result{}, err
	}
	if !current.ReadsMore(r.kind.GVK.Kind, obj) {
		refresh, err := r.kind.Refresh(ctx, r.cachedEnv(current), obj)
		if err != nil || refresh.Empty() {
			return r.next(request, current, refresh, err)
		}
		if left, _ := r.waits.remaining(obj, refresh.Activity, time.Now()); left > 0 {
			return requeueAfter(left, 0), nil
		}
	}

	if obj, err = r.get(ctx, r.Cluster.Reader, request.NamespacedName); obj == nil {
		return reconcile.Result{}, err
	}
	refresh, err := r.kind.Refresh(ctx, r.Env(current), obj)
	if err != nil || refresh.Empty() {
		return r.next(request, current, refresh, err)
	}
	left, overdue := r.waits.remaining(obj, refresh.Activity, time.Now())
	if left > 0 {
		return requeueAfter(left, 0), nil
	}
	if err := refresh.Write(ctx, r.Client, obj); err != nil {
		return reconcile.Result{}, controller.IgnoreOutdated(err)
	}
	if overdue {
		metrics.OverdueWrites.WithLabelValues(r.kind.GVK.Kind).Inc()
	}
	return r.next(request, current, refresh, nil)
}

// get returns nil for an object that is gone or being deleted.
func (r *reconciler) get(ctx context.Context, reader client.Reader, key client.ObjectKey) (client.Object, error) {
	obj := r.kind.New()
	if err := reader.Get(ctx, key, obj); err != nil || obj.GetDeletionTimestamp() != nil {
		r.waits.forget(key)
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

func (r *reconciler) cachedEnv(current *policy.Policy) *guard.Env {
	env, cluster := r.Env(current), r.Cluster
	cluster.Reader, cluster.Shoots = cached.Reader{Cache: r.Cache, Direct: r.Cluster.Reader}, r.sharedShoots
	cluster.Watched = nil // Reader is the cache already.
	env.Cluster = cluster
	return env
}

// next schedules the next refresh of an object that has no write waiting. A periodic one has a low priority, so that
// events are handled first.
func (r *reconciler) next(request reconcile.Request, current *policy.Policy, refresh guard.Refresh, err error) (reconcile.Result, error) {
	r.waits.forget(request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	after, priority := r.nextResync(request.NamespacedName, current.SyncPeriod.Duration, refresh.Idle, time.Now()), handler.LowPriority
	if due := max(time.Until(refresh.Recheck), 0) + 10*time.Millisecond; !refresh.Recheck.IsZero() && due < after {
		after, priority = due, 0
	}
	return requeueAfter(after, priority), nil
}

func requeueAfter(delay time.Duration, priority int) reconcile.Result {
	return reconcile.Result{RequeueAfter: delay, Priority: &priority}
}
