// Package releases feeds the ledger of releases from watch events, and keeps its records in Release objects.
package releases

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/releases"
)

// Add adds the reconciler.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs, exchange Exchange) error {
	r := newReconciler(server, exchange)
	for _, kind := range registry.Guarded {
		if !server.Roles.Has(kind.Role) {
			continue
		}
		apis.When(kind.GVK, func(ctx context.Context) error {
			informer, err := mgr.GetCache().GetInformer(ctx, kind.New(), cache.BlockUntilSynced(false))
			if err != nil {
				return err
			}
			registration, err := informer.AddEventHandler(r.inbox.handler(kind))
			if err == nil {
				r.inbox.watching(kind, registration.HasSynced)
			}
			return err
		})
	}
	return mgr.Add(r)
}

// Follow makes a replica judge by the Release objects. It returns a function that tells whether all have been read.
func Follow(ctx context.Context, mgr manager.Manager, server *controller.Server) (synced func() bool, _ error) {
	informer, err := mgr.GetCache().GetInformer(ctx, &releasesv1alpha1.Release{})
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the Release CRD is not installed; apply manifests/chart/crds first: %w", err)
	} else if err != nil {
		return nil, err
	}
	set := func(obj any) {
		release := obj.(*releasesv1alpha1.Release)
		server.Policies.SetRecord(release.Name, releases.RecordOf(release))
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: set, UpdateFunc: func(_, updated any) { set(updated) },
		DeleteFunc: func(obj any) { server.Policies.SetRecord(deleted(obj).GetName(), nil) },
	})
	if err != nil {
		return nil, err
	}
	return registration.HasSynced, nil
}
