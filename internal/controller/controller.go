// Package controller holds what healthgate's reconcilers have in common. Each is in a package below this one. All but
// that of the report run in the leader only.
package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/internal/cluster/cached"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/report"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/managedresources"
)

// Server holds what the webhooks and the reconcilers of one replica share.
type Server struct {
	// Client writes as v1alpha1.FieldManager, so that the mutating webhooks are not called for its writes. Cache reads
	// from watches, as Client does for Go types.
	Client client.Client
	Cache  client.Reader
	// Direct and Cluster read without a cache.
	Direct   client.Client
	Cluster  lookup.Cluster
	Recorder events.EventRecorder

	Policies  *policy.Source
	Documents *managedresources.Cache
	Load      *load.Monitor
	Signer    *rollout.Signer
	Report    *report.Inbox
	// Preflights is nil without the role "garden".
	Preflights *cached.Preflights
	// Own is the ManagedResource that deploys healthgate, if any.
	Own   types.NamespacedName
	Roles roles.Set
	// SeedName is empty unless the server reports to a garden.
	SeedName string
}

// Env returns the environment for judging and reporting now, with reads that bypass the cache.
func (s *Server) Env(p *policy.Policy) *guard.Env {
	return &guard.Env{Cluster: s.Cluster, Policy: p, Now: time.Now(), Own: s.Own, Documents: s.Documents, Signer: s.Signer}
}

// Options returns those of a controller with that many workers.
func Options(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   time.Minute,
		// A watch that is forbidden or down must not end the server, which also admits requests.
		CacheSyncTimeout: 100 * 365 * 24 * time.Hour,
		RateLimiter:      workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second),
	}
}

// IgnoreOutdated drops the error of a write to an object that has changed or gone. That change causes an event, and so
// another reconciliation.
func IgnoreOutdated(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// Enqueue maps every event to one cluster-scoped object.
func Enqueue(name string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: name}}}
	})
}

// AtStart asks for one reconciliation of a cluster-scoped object that may not exist, and so would cause no event.
func AtStart(name string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		return nil
	})
}

// MetadataOf returns the object by which to watch only the metadata of a kind.
func MetadataOf(gvk schema.GroupVersionKind) client.Object {
	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(gvk)
	return obj
}
