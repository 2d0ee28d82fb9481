package releases

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

// boundEvents is that of the inbox.
const boundEvents releases.Bound = "events"

// Exchange is how a leader shares evidence with the rest of the landscape. Neither method waits for another cluster.
type Exchange interface {
	// Receive gives the ledger the shared verdicts before a round. edited is set if a Release has been written since
	// the last call, by the leader or by an operator.
	Receive(ctx context.Context, ledger *releases.Ledger, current *policy.Policy, edited bool) error
	// Send takes up what the round has concluded.
	Send(ctx context.Context, ledger *releases.Ledger, current *policy.Policy, changes []releases.Change) error
}

// reconciler works in rounds, since an outcome depends on how long a state has lasted.
type reconciler struct {
	*controller.Server
	inbox   inbox
	ledger  *releases.Ledger
	store   store
	summary summary
	// exchange has last been called at that revision of the store.
	exchange  Exchange
	exchanged int
	// With a limiter of its own, it does not queue behind thousands of conditions.
	limiter load.Limiter

	panics panics
	// unfed are the events on which the last round has panicked. Deletions are not kept, or they could pile up.
	unfed []event
}

func newReconciler(server *controller.Server, exchange Exchange) *reconciler {
	r := &reconciler{Server: server, exchange: exchange, limiter: server.Load.NewLimiter()}
	r.ledger = releases.NewLedger(r.reached)
	r.store, r.summary = store{Server: server, ledger: r.ledger}, summary{Server: server, ledger: r.ledger}
	return r
}

func (r *reconciler) reached(bound releases.Bound) {
	metrics.ReleaseBounds.WithLabelValues(string(bound)).Inc()
	// A sample of a large fleet's rollouts is no loss worth a condition on the policy. The Release has its own.
	if bound != releases.BoundRollouts {
		r.summary.bound, r.summary.boundAt = bound, time.Now()
	}
}

// Start implements manager.Runnable.
func (r *reconciler) Start(ctx context.Context) error {
	for _, bound := range []releases.Bound{releases.BoundRollouts, releases.BoundReleases, releases.BoundStamp, releases.BoundShared, boundEvents} {
		metrics.ReleaseBounds.WithLabelValues(string(bound)) // An increase shows only if the series starts at zero.
	}
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if err := r.reconcile(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not update the evidence on releases")
		}
	}, releases.RoundEvery)
	return nil
}

// reconcile runs one round. Each object and the exchange have their own recovery within it, so that a panic on one does
// not keep the verdicts on the others from being drawn and stored.
func (r *reconciler) reconcile(ctx context.Context) (err error) {
	r.panics.survive(func() { err = r.round(ctx) })
	return errors.Join(err, r.panics.take())
}

func (r *reconciler) round(ctx context.Context) error {
	current, err := r.Policies.Current(ctx)
	if err != nil {
		return err
	}
	// The stored records come first, or a stamp would start a new one in their place.
	if err := r.store.load(ctx); err != nil {
		return err
	}
	if err := r.summary.adopt(ctx, &r.store); err != nil {
		return err
	}
	complete := r.feed(ctx, current)
	if current.Mode == v1alpha1.ModeOff {
		return nil
	}

	var received, sent error
	r.panics.survive(func() {
		received = r.exchange.Receive(ctx, r.ledger, current, r.exchanged != r.store.revision)
		r.exchanged = r.store.revision
	})

	// A replica counts an admission towards maxUnproven for a minute. Two rounds must fit into that, so that the record
	// shows the rollout in time.
	looking, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	env := r.Env(current)
	changes := r.ledger.Round(looking, observer{env, r.Cache, r.limiter, complete, &r.panics}, &current.PolicySpec, env.Now)
	writing, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	every := releases.LookEvery(&current.PolicySpec)
	r.panics.survive(func() { sent = r.exchange.Send(writing, r.ledger, current, changes) })
	return errors.Join(received, sent, r.store.save(writing, changes, every), r.summary.save(writing, &r.store, every))
}

// feed gives the ledger what has happened since the last round, and returns the kinds of which it knows every object.
func (r *reconciler) feed(ctx context.Context, current *policy.Policy) map[*guard.Kind]bool {
	events, complete, lost := r.inbox.take()
	for range lost {
		r.reached(boundEvents)
	}
	env, cluster := r.Env(current), r.Cluster
	cluster.Reader = r.Cache
	env.Cluster = &decodedOnce{Cluster: cluster}
	// Only a cache of Clusters that cannot sync takes any time.
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	// Only an object's last event is tried again, so the ledger never sees an older version after a newer one.
	unfed := map[objectName]event{}
	for _, e := range slices.Concat(r.unfed, events) {
		name := objectName{e.kind, client.ObjectKeyFromObject(e)}
		delete(unfed, name)
		if !r.panics.survive(func() {
			member := e.kind.Member(ctx, env, e.Object)
			if r.ledger.See(member, env.Now); e.deleted {
				r.ledger.Gone(member.Object, member.Peers)
			}
		}) && !e.deleted {
			unfed[name] = e
		}
	}
	r.unfed = slices.Collect(maps.Values(unfed))
	return complete
}
