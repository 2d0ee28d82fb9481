package preflight

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

const (
	// mostBytes is what the inventory of one shoot may take. That is enough for some 50,000 pods.
	mostBytes = 32 << 20
	// pageBytes is the most that a page takes as it is received.
	pageBytes = 4 << 20
	// slow is how long a check may take before its shoot has to queue behind all others.
	slow = 15 * time.Second
)

var errTooLarge = text.Reason("the cluster is too large for the seed's memory")

// open returns the shoot of a namespace, and what closes its connections.
type open func(ctx context.Context, namespace string) (inventory.Source, func(), error)

// opener makes a client for each check. That of the reviews gives up after a second, and must keep its burst for them.
func opener(shoots *live.Shoots) open {
	return func(ctx context.Context, namespace string) (inventory.Source, func(), error) {
		config, err := shoots.Config(ctx, namespace)
		if err != nil {
			return inventory.Source{}, nil, err
		}
		config.QPS, config.Timeout, config.UserAgent = -1, 20*time.Second, "healthgate" // It makes one request at a time.
		return live.Inspect(ctx, config)
	}
}

type reconciler struct {
	*controller.Server
	store   *Store
	open    open
	limiter load.Limiter
}

// Reconcile checks the shoot of a Cluster if it is due, or has a new spec.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	current, err := r.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	namespace, period := request.Name, current.PreflightPeriod()
	cached, err := lookup.Cluster{Reader: r.Cache}.ShootOf(ctx, namespace)
	switch {
	case err != nil:
		return reconcile.Result{}, reconcile.TerminalError(err)
	case period == 0, cached == nil, shoot.IsBeingDeleted(cached):
		r.store.forget(namespace)
		return reconcile.Result{}, nil
	}
	of := subject{namespace: namespace, hash: preflight.HashOf(client.ObjectKeyFromObject(cached)), generation: cached.Generation}
	if lookup.IsHibernating(cached) || cached.Status.IsHibernated {
		r.store.skip(of)
		return reconcile.Result{}, nil
	}
	if wait, _ := r.store.untilDue(of, period, time.Now()); wait <= 0 {
		defer r.limiter.Acquire(ctx)()
		began := time.Now()
		found, err := r.check(ctx, namespace, current)
		if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			log.FromContext(ctx).Info("Could not check all of a shoot", "cause", text.Cause(err))
		}
		r.store.put(of, outcome{found: found, whole: err == nil, took: time.Since(began)}, period, time.Now())
	}
	// Shoots that hang must not keep the few workers from the others. The first check of each has the low priority.
	wait, took := r.store.untilDue(of, period, time.Now())
	priority := handler.LowPriority
	if took > slow {
		priority--
	}
	return reconcile.Result{RequeueAfter: max(wait, time.Millisecond), Priority: &priority}, nil
}

// check returns an error if another try may find more. It may then have a part of the result too.
func (r *reconciler) check(ctx context.Context, namespace string, current *policy.Policy) (_ *preflight.Result, err error) {
	// Left to the controller, a panic would have the whole shoot read again every few seconds, and not show in its result.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
			log.FromContext(ctx).Error(err, "The check of a shoot has panicked", "stack", string(debug.Stack()))
		}
	}()
	// The cache has no labels or taints of pools.
	whole, err := r.Cluster.ShootOf(ctx, namespace)
	if whole == nil {
		return nil, errors.Join(err, text.Reason("its Cluster cannot be read"))
	}
	lease := load.Memory.Lease(load.Background, namespace)
	defer lease.Close()
	if err := lease.Run(ctx, func() error { return lease.Use(pageBytes) }); err != nil {
		return nil, err
	}
	ctx = load.WithLease(ctx, lease) // The client makes room for each page before it decodes it.
	source, done, err := r.open(ctx, namespace)
	if err != nil {
		return nil, err
	}
	defer done()
	kept := 0
	source.Keep = func(bytes int) error {
		if kept+bytes > mostBytes {
			return errTooLarge
		}
		err := lease.Use(int64(bytes))
		if err == nil {
			kept += bytes
		}
		return err
	}

	cluster := inventory.Read(ctx, source)
	cluster.ReadPayloads(ctx, r.Cluster.Reader, namespace, health.TargetShoot)
	for part, unread := range cluster.Unread {
		// Such an error may name an address in the seed, which is not for tenants, and changes from try to try.
		if !isLasting(unread) {
			err, cluster.Unread[part] = unread, text.Reason("the request has failed")
		}
	}
	u := &preflight.Upgrade{Cluster: cluster, To: nextMinor(whole), Shoot: whole, Now: time.Now(), GracePeriod: current.GracePeriod.Duration}
	return new(u.Result(ctx, namespace)), err
}

func nextMinor(of *gardencorev1beta1.Shoot) int {
	return inventory.MinorOf(of.Spec.Kubernetes.Version) + 1
}

func isLasting(err error) bool {
	return apierrors.IsForbidden(err) || errors.Is(err, errTooLarge) || errors.Is(err, inventory.ErrPageTooLarge)
}
