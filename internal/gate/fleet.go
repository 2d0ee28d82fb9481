package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// LastRollout returns the time in an object's stamp, or zero.
func LastRollout(obj client.Object) time.Time { return stampOn(obj).At.Time }

// ShootPeers is the same for all Shoots that could take the same releases.
func ShootPeers(shoot *gardencorev1beta1.Shoot) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{Provider: shoot.Spec.Provider.Type}
}

// ShootMember describes a Shoot for the tally of releases.
func ShootMember(shoot *gardencorev1beta1.Shoot) releases.Member {
	state := health.Shoot(shoot).State
	m := releases.Member{
		Object: nameOf(shoot), Peers: ShootPeers(shoot), Stamp: stampOn(shoot),
		Project: func(context.Context) (string, error) { return shoot.Namespace, nil },
		Observe: func(_ context.Context, id v1alpha1.ReleaseID, r v1alpha1.ReleaseRollout) releases.Observation {
			switch {
			case !runs(shoot, id), shoot.DeletionTimestamp != nil:
				return releases.Observation{Left: true}
			case state == health.Suspended, r.State != "", hasReconciled(shoot, r):
				return releases.Observation{State: state}
			default:
				return releases.Observation{}
			}
		},
	}
	for _, release := range m.Stamp.Brought {
		if id := releases.OnProvider(m.Peers.Provider, release); runs(shoot, id) && stampFits(m.Stamp, shoot) {
			m.Brought = append(m.Brought, id)
		}
	}
	if state == health.Unhealthy {
		m.IllSince = firstFalse(shoot.Status.Conditions)
	}
	return m
}

// hasReconciled reports whether a reconciliation that began after the rollout has ended. gardenlet sets the observed
// generation as it begins one.
func hasReconciled(shoot *gardencorev1beta1.Shoot, r v1alpha1.ReleaseRollout) bool {
	op := shoot.Status.LastOperation
	return shoot.Status.ObservedGeneration > r.Generation && op != nil && !op.LastUpdateTime.Before(&r.At) && slices.Contains([]gardencorev1beta1.LastOperationState{
		gardencorev1beta1.LastOperationStateSucceeded, gardencorev1beta1.LastOperationStateError, gardencorev1beta1.LastOperationStateFailed,
	}, op.State)
}

// stampFits tells a stamp from one that came with a copied manifest.
func stampFits(stamp v1alpha1.Rollout, obj client.Object) bool {
	return stamp.Generation > 0 && stamp.Generation <= obj.GetGeneration() && !stamp.At.Time.Before(obj.GetCreationTimestamp().Time)
}

// ManagedResourcePeers is the same for all ManagedResources that could take the same releases.
func ManagedResourcePeers(mr *resourcesv1alpha1.ManagedResource) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{ManagedResource: mr.Name}
}

// ManagedResourceMember describes a ManagedResource for the tally of releases.
func (g *Gate) ManagedResourceMember(mr *resourcesv1alpha1.ManagedResource) releases.Member {
	m := releases.Member{
		Object: nameOf(mr), Peers: ManagedResourcePeers(mr), Stamp: stampOn(mr),
		Project: func(ctx context.Context) (string, error) {
			shoot, err := g.Cluster.ShootOf(ctx, mr.Namespace)
			if shoot == nil {
				return mr.Namespace, err
			}
			return shoot.Namespace, nil
		},
		Observe: func(ctx context.Context, id v1alpha1.ReleaseID, r v1alpha1.ReleaseRollout) releases.Observation {
			return g.observe(ctx, mr, id, r)
		},
	}
	for _, release := range m.Stamp.Brought {
		if stampFits(m.Stamp, mr) {
			m.Brought = append(m.Brought, releases.InManagedResource(mr.Name, release))
		}
	}
	// The resource manager's own conditions are False during many a sound rollout.
	if strings.EqualFold(mr.Annotations[v1alpha1.AnnotationHealth], string(health.Unhealthy)) {
		m.IllSince = (&payloadUpdate{old: mr}).reportedIllSince()
	}
	return m
}

// observe looks at the live workload, so an image that never ran is never blamed.
func (g *Gate) observe(ctx context.Context, mr *resourcesv1alpha1.ManagedResource, id v1alpha1.ReleaseID, r v1alpha1.ReleaseRollout) releases.Observation {
	target, known := TargetOf(mr)
	applied := (&payloadUpdate{old: mr}).vouched() && mr.Generation > r.Generation
	i := slices.IndexFunc(mr.Status.Resources, func(entry resourcesv1alpha1.ObjectReference) bool { return entry.Kind+"/"+entry.Name == id.Workload })
	switch {
	case mr.DeletionTimestamp != nil:
		return releases.Observation{Left: true}
	case !known, resourcemanager.Ignores(mr):
		return releases.Observation{State: health.Suspended}
	case i < 0:
		return releases.Observation{Left: applied}
	}

	const absent = "Absent"
	entry := mr.Status.Resources[i]
	probe := func(ctx context.Context, reader client.Reader) (health.Status, error) {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(entry.GroupVersionKind())
		if err := reader.Get(ctx, client.ObjectKey{Namespace: entry.Namespace, Name: entry.Name}, live); err != nil {
			return health.Status{}, err
		}
		if !slices.ContainsFunc(images(&managedresources.Object{Unstructured: live}), func(image string) bool { return shorten(image) == id.Image }) {
			return health.Status{State: health.Unknown, Reason: absent}, nil
		}
		return g.assessImage(ctx, reader, live, id.Image), nil
	}
	check := health.Check{Name: id.Workload, ConditionType: v1alpha1.ConditionWorkloadsHealthy, Target: target, Probe: probe}
	outcome := g.Cluster.RunChecks(ctx, health.Subject{Object: mr}, []health.Check{check}, g.Now)[0].Outcomes[0]
	if outcome.State == health.Unknown {
		return releases.Observation{Left: applied && outcome.Reason == absent}
	}
	return releases.Observation{State: outcome.State}
}
