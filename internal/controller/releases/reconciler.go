// Package releases keeps the evidence on releases in the policy's status.
package releases

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
)

// Add adds the reconciler. An outcome depends on how long a state has lasted, so it runs on a timer, not on events.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs) error {
	// With a limiter of its own, it does not queue behind thousands of conditions.
	return mgr.Add(&reconciler{server, apis, server.Load.NewLimiter()})
}

type reconciler struct {
	*controller.Server
	apis    *controller.APIs
	limiter load.Limiter
}

// Start implements manager.Runnable.
func (r *reconciler) Start(ctx context.Context) error {
	for interval := time.Second; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
		current, err := r.Policies.Current(ctx)
		if err == nil && current.Mode != v1alpha1.ModeOff {
			interval = min(max(current.GracePeriod.Duration/10, time.Second), 10*time.Second)
			err = r.reconcile(ctx, current)
		}
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not update the records of releases")
		}
	}
}

// reconcile makes requests only for rollouts that are pending or broken.
func (r *reconciler) reconcile(ctx context.Context, current *policy.Policy) error {
	// A replica counts an admission towards maxUnproven for a minute. Two rounds and the interval between them must fit
	// into that, so that the record shows the rollout in time.
	reading, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	stored, err := lookup.Get[v1alpha1.HealthGatePolicy](reading, r.Client, "", v1alpha1.PolicyName)
	if stored == nil {
		return err
	}
	// A policy that has just replaced another takes over its records.
	before, env := r.Policies.Remember(stored), r.Env(current)
	env.Cluster = limited{env.Cluster, r.limiter}
	members, err := r.members(reading, env, before.Status.Releases)
	if err != nil {
		return err
	}
	updated := before.DeepCopy()
	updated.Status.Releases = releases.Update(reading, before.Status.Releases, members, current.PolicySpec, env.Now)
	if !equality.Semantic.DeepEqual(stored.Status.Releases, updated.Status.Releases) {
		if err := r.Client.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
			return controller.IgnoreOutdated(err)
		}
	}

	counts := map[v1alpha1.ReleaseVerdict]float64{
		v1alpha1.ReleaseUnproven: 0, v1alpha1.ReleaseProven: 0, v1alpha1.ReleaseBad: 0, v1alpha1.ReleaseSuspect: 0, v1alpha1.ReleaseCleared: 0,
	}
	for _, record := range updated.Status.Releases {
		counts[record.Verdict]++
		r.announce(updated, releases.Find(before.Status.Releases, record.ReleaseID).Verdict, record, current.Releases)
	}
	for verdict, count := range counts {
		metrics.Releases.WithLabelValues(string(verdict)).Set(count)
	}
	return nil
}

// members describes the objects that the records need: those with a recent rollout or an open one, and their peers.
func (r *reconciler) members(ctx context.Context, env *guard.Env, records []v1alpha1.ReleaseRecord) (members []releases.Member, _ error) {
	scope := releases.ScopeOf(records)
	for _, kind := range registry.Guarded {
		// A kind that has records is listed even before discovery has found it, or its clusters would count as gone.
		hasRecords := slices.ContainsFunc(records, func(record v1alpha1.ReleaseRecord) bool { return kind.HasRelease(record.ReleaseID) })
		if !r.Roles.Has(kind.Role) || !r.apis.Seen(kind.GVK) && !hasRecords {
			continue
		}
		objects, err := guard.List(ctx, r.Cache, kind.NewList())
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, obj := range objects {
			if peers := kind.Peers(obj); !scope[peers] {
				scope.Note(peers, rollout.StampOn(obj).At.Time, env.Now)
			}
		}
		for _, obj := range objects {
			if scope[kind.Peers(obj)] {
				members = append(members, kind.Member(env, obj))
			}
		}
	}
	return members, nil
}

// announce leaves an Event when a release turns Bad, and when it ceases to be.
func (r *reconciler) announce(on *v1alpha1.HealthGatePolicy, was v1alpha1.ReleaseVerdict, record v1alpha1.ReleaseRecord, settings v1alpha1.Releases) {
	if (was == v1alpha1.ReleaseBad) == (record.Verdict == v1alpha1.ReleaseBad) {
		return
	}
	typ, reason := corev1.EventTypeNormal, "ReleaseFreed"
	if record.Verdict == v1alpha1.ReleaseBad {
		typ, reason = corev1.EventTypeWarning, "ReleaseHeld"
	}
	summary := releases.Summarize(record, settings)
	r.Recorder.Eventf(on, nil, typ, reason, "Tally", "Release %s is %s: %d broken, %d proven", record.Name, record.Verdict, summary.Broken, summary.Proven)
}

// limited is a cluster whose checks run one at a time while the load is high.
type limited struct {
	guard.Cluster
	limiter load.Limiter
}

func (c limited) RunChecks(ctx context.Context, subject health.Subject, checks []health.Check, now time.Time) []health.Result {
	defer c.limiter.Acquire(ctx)()
	return c.Cluster.RunChecks(ctx, subject, checks, now)
}
