package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// RediscoverEvery is how often to look for a new API. Discovery cannot be watched.
const RediscoverEvery = 5 * time.Second

// APIs starts controllers and watches once the cluster serves their kinds, since other projects' APIs may be installed
// after healthgate, or never. It is a manager.Runnable.
type APIs struct {
	// Kinds lists those that the cluster serves in a group version.
	Kinds func(context.Context, schema.GroupVersion) (sets.Set[string], error)
	// EveryReplica makes it run without waiting to lead.
	EveryReplica bool

	waiting []waiter
	seen    sync.Map
	// missing holds the kinds of which the log has said that they are not served.
	missing sets.Set[schema.GroupVersionKind]
}

type waiter struct {
	needs schema.GroupVersionKind
	start func(context.Context) error
}

// When calls start once the kind is served, and again until it succeeds. It may be called before Start, and by a start
// function.
func (a *APIs) When(needs schema.GroupVersionKind, start func(context.Context) error) {
	a.waiting = append(a.waiting, waiter{needs, start})
}

// Seen reports whether something that waited for the kind has started.
func (a *APIs) Seen(gvk schema.GroupVersionKind) bool {
	_, seen := a.seen.Load(gvk)
	return seen
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (a *APIs) NeedLeaderElection() bool { return !a.EveryReplica }

// Start implements manager.Runnable.
func (a *APIs) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, a.startServed, RediscoverEvery)
	return nil
}

func (a *APIs) startServed(ctx context.Context) {
	served, failed := map[schema.GroupVersion]sets.Set[string]{}, map[schema.GroupVersion]bool{}
	// The list may grow during the loop.
	for i := 0; i < len(a.waiting); i++ {
		w := a.waiting[i]
		gv := w.needs.GroupVersion()
		if _, asked := served[gv]; !asked {
			var err error
			if served[gv], err = a.Kinds(ctx, gv); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Discovery failed", "groupVersion", gv)
			}
			failed[gv] = err != nil
		}
		if !served[gv].Has(w.needs.Kind) {
			if !failed[gv] && !a.missing.Has(w.needs) {
				log.FromContext(ctx).Info("Waiting for the cluster to serve a kind", "groupVersion", gv, "kind", w.needs.Kind)
				a.missing = sets.New(w.needs).Union(a.missing)
			}
			continue
		}
		if err := w.start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Could not start to watch a kind", "kind", w.needs.Kind)
			continue
		}
		a.seen.Store(w.needs, true)
		a.waiting, i = slices.Delete(a.waiting, i, i+1), i-1
	}
}
