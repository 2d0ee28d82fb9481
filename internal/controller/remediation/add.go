package remediation

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/remediation"
)

// Add starts a controller for each platform, in the first of its API versions that the cluster comes to serve.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs, status *Status) {
	for _, platform := range remediation.Platforms {
		// Start the series at 0, since Prometheus sees no increase in one that appears with the value 1.
		for _, step := range []remediation.Step{remediation.Paused, remediation.Resumed, remediation.Expired, remediation.Yielded} {
			changesOf(platform, step)
		}
		started := false
		for _, version := range platform.Versions {
			r := &reconciler{server, status, platform, version}
			apis.When(r.kind(platform.Targets[0]), func(context.Context) (err error) {
				if !started {
					err = r.add(mgr, apis)
					started = err == nil
				}
				return err
			})
		}
	}
}

func (r *reconciler) add(mgr manager.Manager, apis *controller.APIs) error {
	enqueue := handler.EnqueueRequestsFromMapFunc(r.affected)
	c, err := builder.ControllerManagedBy(mgr).
		Named("pauses-"+r.platform.Name).
		WithOptions(controller.Options(4)).
		Watches(&v1alpha1.HealthGatePolicy{}, enqueue, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Build(r)
	if err != nil {
		return err
	}
	watch := func(gvk schema.GroupVersionKind) error {
		return c.Watch(source.Kind(mgr.GetCache(), controller.MetadataOf(gvk), enqueue))
	}
	for _, target := range r.platform.Targets {
		apis.When(r.kind(target), func(context.Context) error {
			r.status.addTarget(r.kind(target))
			return watch(r.kind(target))
		})
	}
	for _, gvk := range r.platform.Sources {
		gvk.Version = cmp.Or(gvk.Version, r.version)
		apis.When(gvk, func(context.Context) error { return watch(gvk) })
	}
	return nil
}

// affected maps any watched object to the namespaces and clusters whose pauses may depend on it.
func (r *reconciler) affected(ctx context.Context, obj client.Object) []reconcile.Request {
	namespace, cluster := obj.GetNamespace(), obj.GetLabels()[remediation.ClusterNameLabel]
	// Gardener's Cluster is cluster-scoped, and has the name of its namespace.
	if _, isPolicy := obj.(*v1alpha1.HealthGatePolicy); namespace == "" && !isPolicy && r.platform == remediation.Gardener {
		namespace = obj.GetName()
	}
	if r.platform != remediation.ClusterAPI {
		cluster = ""
	}
	if namespace != "" {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: cluster}}}
	}
	var requests []reconcile.Request
	for _, target := range r.cachedTargets(ctx, "") {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: target.Namespace}})
	}
	return requests
}
