// Package preflight has a seed's leader run the pre-flight checks on its shoots, and keeps the results for its report.
package preflight

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
)

// atOnce is how many shoots are read at a time.
const atOnce = 4

// Add starts the reconciler once the cluster serves Clusters, and returns where its results are.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs, shoots *live.Shoots) *Store {
	r := &reconciler{Server: server, store: NewStore(), open: opener(shoots), limiter: server.Load.NewLimiter()}
	apis.When(kinds.Cluster, func(context.Context) error {
		err := builder.ControllerManagedBy(mgr).
			Named("preflight").
			WithOptions(controller.Options(atOnce)).
			For(&extensionsv1alpha1.Cluster{}).
			Watches(&v1alpha1.HealthGatePolicy{}, handler.EnqueueRequestsFromMapFunc(r.all), builder.WithPredicates(predicate.Funcs{UpdateFunc: mayChangeSettings})).
			Complete(r)
		if err != nil {
			return err
		}
		return ctrlmetrics.Registry.Register(collector{r.store, server.Policies})
	})
	return r.store
}

func mayChangeSettings(e event.UpdateEvent) bool {
	old, updated := e.ObjectOld.(*v1alpha1.HealthGatePolicy), e.ObjectNew.(*v1alpha1.HealthGatePolicy)
	return old.Generation != updated.Generation || !equality.Semantic.DeepEqual(old.Status.Garden.Preflight, updated.Status.Garden.Preflight)
}

func (r *reconciler) all(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
	keys, err := guard.ListKeys(ctx, r.Cache, &extensionsv1alpha1.ClusterList{})
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not list the Clusters")
	}
	for _, key := range keys {
		requests = append(requests, reconcile.Request{NamespacedName: key})
	}
	return requests
}
