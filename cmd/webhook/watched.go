package main

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/roles"
)

// watched lets every replica know each namespace's mode, and which shoots are awake. Its watches begin only after the
// manager's caches have synced, so that a lack of rights for them cannot keep the server from starting.
type watched struct {
	*controller.APIs
	cache cache.Cache
}

func newWatched(from cache.Cache, self *live.Target, taken roles.Set) watched {
	w := watched{&controller.APIs{Kinds: self.Kinds, EveryReplica: true}, from}
	if taken.Has(roles.Seed) || taken.Has(roles.Garden) {
		w.add(kinds.Namespace.WithVersion("v1"))
	}
	if taken.Has(roles.Seed) {
		w.add(kinds.Cluster)
	}
	return w
}

func (w watched) add(gvk schema.GroupVersionKind) {
	w.When(gvk, func(ctx context.Context) error {
		_, err := w.cache.GetInformer(ctx, lookup.New(gvk), cache.BlockUntilSynced(false))
		return err
	})
}

var errNotWatched = errors.New("the kind is not watched")

// Get never starts a watch. For a kind that is not served, each try would ask the API server while all other reads of
// the cache wait.
func (w watched) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	if gvk, err := apiutil.GVKForObject(into, lookup.Scheme); err != nil || !w.Seen(gvk) {
		return errNotWatched
	}
	return w.cache.Get(ctx, key, into, opts...)
}
