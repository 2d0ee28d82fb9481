// Package landscape carries evidence on releases from the seeds to the garden, and the verdicts on it back. Only seeds
// open connections, and no round of the ledger waits for one.
package landscape

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/releases"
	"github.com/healthgate/healthgate/internal/roles"
)

var reportKind = v1alpha1.GroupVersion.WithKind("SeedReport")

// Config says which seed this is. Without a name it is the garden, or on its own.
type Config struct{ SeedName, GardenKubeconfig string }

// Add returns the server's side of the exchange, and adds the watches that it needs.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs, config Config) (releases.Exchange, error) {
	if config.SeedName != "" {
		link := newLink(config.SeedName, dialer(config.GardenKubeconfig))
		return &seed{Server: server, name: config.SeedName, link: link}, mgr.Add(link)
	}
	g := &garden{Server: server}
	if server.Roles.Has(roles.Garden) {
		apis.When(reportKind, func(ctx context.Context) error {
			// One report that does not decode would end a watch of whole objects for all seeds.
			informer, err := mgr.GetCache().GetInformer(ctx, controller.MetadataOf(reportKind), cache.BlockUntilSynced(false))
			if err == nil {
				g.synced.Store(new(informer.HasSynced))
			}
			return err
		})
	}
	return g, nil
}

// editStatus writes the policy's status if the edit changes it. After a conflict, the next round tries again.
func editStatus(ctx context.Context, server *controller.Server, edit func(*v1alpha1.HealthGatePolicy)) error {
	stored := &v1alpha1.HealthGatePolicy{}
	if err := server.Cache.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, stored, client.UnsafeDisableDeepCopy); err != nil {
		return client.IgnoreNotFound(err)
	}
	// This runs every second, so copy only what an edit may change, and not the summary of releases.
	before := server.Policies.Remember(stored)
	updated := *before
	updated.Status.Conditions = slices.Clone(before.Status.Conditions)
	if edit(&updated); equality.Semantic.DeepEqual(before.Status.Conditions, updated.Status.Conditions) && equality.Semantic.DeepEqual(before.Status.Garden, updated.Status.Garden) {
		return nil
	}
	err := server.Client.Status().Patch(ctx, updated.DeepCopy(), client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{}))
	if controller.IgnoreOutdated(err) != nil {
		return fmt.Errorf("writing the policy's status: %w", err)
	}
	return nil
}
