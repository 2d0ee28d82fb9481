package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/roles"
)

var releasesByVerdict = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "healthgate_releases", Help: "Releases on record, by verdict. Only the leader reports it.",
}, []string{"verdict"})

// keepTally keeps the policy's records of releases. Outcomes are a matter of time passing, so it runs on a clock. It
// makes requests only for rollouts that are pending or broken.
func (s *set) keepTally(ctx context.Context) error {
	// With a lane of its own, it does not wait behind thousands of conditions.
	cluster := inLane{s.Cluster, s.Rush.newLane()}
	for pause := time.Second; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		current, err := s.Policies.Current(ctx)
		if err == nil && current.Mode != v1alpha1.ModeOff {
			pause = min(max(current.GracePeriod.Duration/10, time.Second), 10*time.Second)
			err = s.tally(ctx, &gate.Gate{Cluster: cluster, Policy: current, Now: time.Now(), Own: s.Own})
		}
		if err != nil && ctx.Err() == nil {
			s.mgr.GetLogger().Error(err, "Could not tally the releases")
		}
	}
}

func (s *set) tally(ctx context.Context, g *gate.Gate) error {
	// Two rounds and a pause must fit into the minute for which a replica remembers an admission.
	reading, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	stored, err := lookup.Get[v1alpha1.HealthGatePolicy](reading, s.client, "", v1alpha1.PolicyName)
	if stored == nil {
		return err
	}
	fleet, err := s.fleet(reading, g, stored.Status.Releases)
	if err != nil {
		return err
	}
	updated := stored.DeepCopy()
	updated.Status.Releases = releases.Tally(reading, stored.Status.Releases, fleet, g.Policy.PolicySpec, g.Now)
	if !equality.Semantic.DeepEqual(stored.Status.Releases, updated.Status.Releases) {
		if err := s.client.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
			return unlessOutdated(err)
		}
	}

	counts := map[v1alpha1.ReleaseVerdict]float64{
		v1alpha1.ReleaseUnproven: 0, v1alpha1.ReleaseProven: 0, v1alpha1.ReleaseBad: 0, v1alpha1.ReleaseSuspect: 0, v1alpha1.ReleaseCleared: 0,
	}
	for _, record := range updated.Status.Releases {
		counts[record.Verdict]++
		s.announce(updated, releases.Find(stored.Status.Releases, record.ReleaseID).Verdict, record, g.Policy.Releases)
	}
	for verdict, count := range counts {
		releasesByVerdict.WithLabelValues(string(verdict)).Set(count)
	}
	return nil
}

// fleet lists a kind if its API has appeared or a record is about it, because a cluster that is missing counts as gone.
func (s *set) fleet(ctx context.Context, g *gate.Gate, records []v1alpha1.ReleaseRecord) ([]releases.Member, error) {
	var (
		managedResources resourcesv1alpha1.ManagedResourceList
		shoots           gardencorev1beta1.ShootList
	)
	list := func(role roles.Role, kind schema.GroupVersionKind, into client.ObjectList) error {
		recorded := slices.ContainsFunc(records, func(r v1alpha1.ReleaseRecord) bool { return (r.Provider != "") == (kind == kinds.Shoot) })
		if _, started := s.started.Load(kind); !started && !recorded || !s.Roles.Has(role) {
			return nil
		}
		if err := s.mgr.GetCache().List(ctx, into, client.UnsafeDisableDeepCopy); !meta.IsNoMatchError(err) {
			return err
		}
		return nil
	}
	if err := errors.Join(list(roles.Seed, kinds.ManagedResource, &managedResources), list(roles.Garden, kinds.Shoot, &shoots)); err != nil {
		return nil, err
	}
	scope := releases.ScopeOf(records)
	return slices.Concat(
		inScope(scope, g.Now, managedResources.Items, g.ManagedResourceMember, gate.ManagedResourcePeers),
		inScope(scope, g.Now, shoots.Items, gate.ShootMember, gate.ShootPeers),
	), nil
}

func inScope[T any, P interface {
	*T
	client.Object
}](scope releases.Scope, now time.Time, objects []T, describe func(*T) releases.Member, peers func(*T) v1alpha1.ReleaseID) (members []releases.Member) {
	for i := range objects {
		if obj := &objects[i]; !scope[peers(obj)] {
			scope.Note(peers(obj), gate.LastRollout(P(obj)), now)
		}
	}
	for i := range objects {
		if obj := &objects[i]; scope[peers(obj)] {
			members = append(members, describe(obj))
		}
	}
	return members
}

func (s *set) announce(policy *v1alpha1.HealthGatePolicy, was v1alpha1.ReleaseVerdict, record v1alpha1.ReleaseRecord, settings v1alpha1.Releases) {
	if (was == v1alpha1.ReleaseBad) == (record.Verdict == v1alpha1.ReleaseBad) {
		return
	}
	typ, reason := corev1.EventTypeNormal, "ReleaseFreed"
	if record.Verdict == v1alpha1.ReleaseBad {
		typ, reason = corev1.EventTypeWarning, "ReleaseHeld"
	}
	summary := releases.Summarize(record, settings)
	s.recorder.Eventf(policy, nil, typ, reason, "Tally", "Release %s is %s: %d broken, %d proven", record.Name, record.Verdict, summary.Broken, summary.Proven)
}
