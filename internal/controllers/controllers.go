// Package controllers holds healthgate's reconcilers. They run in the leader only.
package controllers

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/remediation"
	"github.com/healthgate/healthgate/internal/roles"
)

// rediscoverEvery is how soon a new API or CA is noticed. Neither has a watch.
const rediscoverEvery = 5 * time.Second

// Options are what the reconcilers share with the webhooks.
type Options struct {
	// Direct and Cluster read without a cache.
	Direct       client.Client
	Cluster      lookup.Cluster
	Rush         *Rush
	Memory       *gate.Memory
	Policies     *policy.Source
	Own          types.NamespacedName
	Roles        roles.Set
	Registration Registration
	// Kinds lists those that the cluster serves in a group version.
	Kinds func(context.Context, schema.GroupVersion) (sets.Set[string], error)
}

// set is the reconcilers of one manager.
type set struct {
	Options
	mgr      manager.Manager
	client   client.Client
	recorder events.EventRecorder
	board    *board
	// refreshes is the lane of all refreshers.
	refreshes lane
	// waiting are the parts whose API has not appeared yet.
	waiting []part
	// started holds the kinds of the others.
	started sync.Map
}

type part struct {
	needs schema.GroupVersionKind
	start func(context.Context) error
}

// Add adds the reconcilers. Each of those for other projects' kinds starts when its API appears.
func Add(mgr manager.Manager, options Options) error {
	s := &set{
		Options: options, mgr: mgr, client: client.WithFieldOwner(mgr.GetClient(), v1alpha1.FieldManager),
		recorder: mgr.GetEventRecorder("healthgate"), board: newBoard(), refreshes: options.Rush.newLane(),
	}
	if s.Roles.Has(roles.Remediation) {
		for _, platform := range remediation.Platforms {
			s.awaitPlatform(platform)
		}
	}
	if s.Roles.Has(roles.Garden) {
		s.when(kinds.Shoot, s.addShoots)
	}
	if s.Roles.Has(roles.Seed) {
		s.when(kinds.ManagedResource, s.addManagedResources)
		for _, kind := range policy.ExtensionKinds {
			gvk := extensionsv1alpha1.SchemeGroupVersion.WithKind(kind)
			s.when(gvk, func(context.Context) error { return s.addExtensions(gvk) })
		}
	}
	return errors.Join(s.addPolicy(), s.addRegistration(), metrics.Registry.Register(census{s}),
		mgr.Add(manager.RunnableFunc(s.startParts)), mgr.Add(manager.RunnableFunc(s.keepTally)))
}

func controllerOptions(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   time.Minute,
		// A watch that is forbidden or down must not end the server, which also admits requests.
		CacheSyncTimeout: 100 * 365 * 24 * time.Hour,
		RateLimiter:      workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, rediscoverEvery),
	}
}

// when may also be called by a part as it starts.
func (s *set) when(needs schema.GroupVersionKind, start func(context.Context) error) {
	s.waiting = append(s.waiting, part{needs, start})
}

func (s *set) startParts(ctx context.Context) error {
	log := s.mgr.GetLogger()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		served := map[schema.GroupVersion]sets.Set[string]{}
		for i := 0; i < len(s.waiting); i++ {
			p := s.waiting[i]
			gv := p.needs.GroupVersion()
			if _, asked := served[gv]; !asked {
				var err error
				if served[gv], err = s.Kinds(ctx, gv); err != nil && ctx.Err() == nil {
					log.Error(err, "Discovery failed", "groupVersion", gv)
				}
			}
			if !served[gv].Has(p.needs.Kind) {
				continue
			}
			if err := p.start(ctx); err != nil {
				log.Error(err, "Could not start to follow a kind", "kind", p.needs.Kind)
				continue
			}
			s.started.Store(p.needs, true)
			s.waiting, i = slices.Delete(s.waiting, i, i+1), i-1
		}
	}, rediscoverEvery)
	return nil
}
