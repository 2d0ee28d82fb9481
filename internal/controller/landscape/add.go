// Package landscape carries evidence on releases and pre-flight results from the seeds to the garden, and the verdicts
// on releases back. Only seeds open connections, and no round of the ledger waits for one.
package landscape

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/releases"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/roles"
)

var reportKind = kinds.SeedReport

// Config is for a server with a SeedName. Any other is the garden, or on its own.
type Config struct {
	GardenKubeconfig string
	// Preflight is nil without the role "seed".
	Preflight Preflight
}

// Preflight is the seed's checker of shoots.
type Preflight interface {
	// Inherit takes over the results of an earlier leader.
	Inherit(*releasesv1alpha1.SeedReportSpec)
	// Report is nil for the period 0. It must not be changed.
	Report(period time.Duration, now time.Time) *releasesv1alpha1.PreflightReport
}

// Add returns the server's side of the exchange, and adds the watches that it needs.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs, config Config) (releases.Exchange, error) {
	g := &garden{Server: server}
	if server.Roles.Has(roles.Garden) {
		// Every replica judges Shoots by the pre-flight results in the reports.
		everywhere := &controller.APIs{Kinds: apis.Kinds, EveryReplica: true}
		everywhere.When(reportKind, func(ctx context.Context) error {
			// One report that does not decode would end a watch of whole objects for all seeds.
			informer, err := mgr.GetCache().GetInformer(ctx, controller.MetadataOf(reportKind), cache.BlockUntilSynced(false))
			if err == nil {
				g.synced.Store(new(informer.HasSynced))
				server.Preflights.Watching(informer.HasSynced)
			}
			return err
		})
		if err := mgr.Add(everywhere); err != nil {
			return nil, err
		}
	}
	if server.SeedName != "" {
		link := newLink(server.SeedName, dialer(config.GardenKubeconfig))
		return &seed{Server: server, name: server.SeedName, link: link, preflight: config.Preflight}, mgr.Add(link)
	}
	return g, nil
}

// editStatus writes the policy's status if the edit changes it. After a conflict, the next round tries again.
func editStatus(ctx context.Context, server *controller.Server, edit func(*v1alpha1.HealthGatePolicy)) error {
	_, err := writeStatus(ctx, server, edit)
	return err
}

// writeStatus is editStatus, and returns the policy as the API server has stored it, or nil if nothing was written.
func writeStatus(ctx context.Context, server *controller.Server, edit func(*v1alpha1.HealthGatePolicy)) (*v1alpha1.HealthGatePolicy, error) {
	stored := &v1alpha1.HealthGatePolicy{}
	if err := server.Cache.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, stored, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	// This runs every second, so copy only what an edit may change, and not the summary of releases.
	before := server.Policies.Remember(stored)
	updated := *before
	updated.Status.Conditions = slices.Clone(before.Status.Conditions)
	if edit(&updated); equality.Semantic.DeepEqual(before.Status.Conditions, updated.Status.Conditions) && equality.Semantic.DeepEqual(before.Status.Garden, updated.Status.Garden) {
		return nil, nil
	}
	written := updated.DeepCopy()
	switch err := server.Client.Status().Patch(ctx, written, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); {
	case err == nil:
		return written, nil
	case controller.IgnoreOutdated(err) == nil:
		return nil, nil
	default:
		return nil, fmt.Errorf("writing the policy's status: %w", err)
	}
}
