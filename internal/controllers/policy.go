// Package controllers holds healthgate's reconcilers. They run in the leader only.
package controllers

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/lookup"
)

// AddPolicy adds the reconciler that creates the default policy whenever there is none.
func AddPolicy(mgr manager.Manager) error {
	c := mgr.GetClient()
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.HealthGatePolicy{}).
		WatchesRawSource(atStart(v1alpha1.PolicyName)).
		Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			if stored, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, c, "", v1alpha1.PolicyName); stored != nil || err != nil {
				return reconcile.Result{}, err
			}
			// The CRD fills in the defaults.
			policy := &v1alpha1.HealthGatePolicy{}
			policy.Name = v1alpha1.PolicyName
			return reconcile.Result{}, client.IgnoreAlreadyExists(c.Create(ctx, policy))
		}))
}

// atStart asks for one reconciliation of an object that may not exist, and so would cause no event.
func atStart(name string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		return nil
	})
}
