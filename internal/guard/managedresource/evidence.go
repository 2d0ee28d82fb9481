package managedresource

import (
	"context"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
)

func peers(obj client.Object) v1alpha1.ReleaseID {
	return v1alpha1.ReleaseID{ManagedResource: componentOf(fromObject(obj))}
}

func member(env *guard.Env, obj client.Object) releases.Member {
	mr := fromObject(obj)
	m := releases.Member{
		Object: guard.NameOf(mr), Peers: peers(mr), Stamp: rollout.StampOn(mr),
		Project: func(ctx context.Context) (string, error) {
			shoot, err := env.Cluster.ShootOf(ctx, mr.Namespace)
			if shoot == nil {
				return mr.Namespace, err
			}
			return shoot.Namespace, nil
		},
		Observe: func(ctx context.Context, id v1alpha1.ReleaseID, r v1alpha1.ReleaseRollout) releases.Observation {
			return observe(ctx, env, mr, id, r)
		},
	}
	for _, release := range m.Stamp.Brought {
		if rollout.BelongsTo(m.Stamp, mr) {
			m.Brought = append(m.Brought, releases.InManagedResource(componentOf(mr), release))
		}
	}
	// Go by the annotation, since the resource manager's own conditions are False during many a sound rollout.
	if strings.EqualFold(mr.Annotations[v1alpha1.AnnotationHealth], string(health.Unhealthy)) {
		m.UnhealthySince = reportedUnhealthySince(mr)
	}
	return m
}

// observe looks at the live workload, so an image that never ran is never blamed.
func observe(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, id v1alpha1.ReleaseID, r v1alpha1.ReleaseRollout) releases.Observation {
	_, known := resourcemanager.TargetOf(mr)
	applied := resourcemanager.IsApplied(mr) && mr.Generation > r.Generation
	i := slices.IndexFunc(mr.Status.Resources, func(entry resourcesv1alpha1.ObjectReference) bool { return entry.Kind+"/"+entry.Name == id.Workload })
	switch {
	case mr.DeletionTimestamp != nil:
		return releases.Observation{Left: true}
	case !known, resourcemanager.Ignores(mr):
		return releases.Observation{State: health.Suspended}
	case i < 0:
		return releases.Observation{Left: applied}
	}

	outcome := probeTarget(ctx, env, mr, imageProbe(env, mr.Status.Resources[i], id.Image))
	if outcome.State == health.Unknown {
		return releases.Observation{Left: applied && outcome.Reason == imageAbsent}
	}
	return releases.Observation{State: outcome.State}
}

// imageAbsent is the reason of the Unknown that imageProbe returns for a workload without the image.
const imageAbsent = "Absent"

// imageProbe tells a workload's health on one of its images.
func imageProbe(env *guard.Env, entry resourcesv1alpha1.ObjectReference, image string) health.Probe {
	return func(ctx context.Context, reader client.Reader) (health.Status, error) {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(entry.GroupVersionKind())
		if err := reader.Get(ctx, client.ObjectKey{Namespace: entry.Namespace, Name: entry.Name}, live); err != nil {
			return health.Status{}, err
		}
		if !slices.ContainsFunc(workload.Images(live), func(has string) bool { return text.Shorten(has) == image }) {
			return health.Status{State: health.Unknown, Reason: imageAbsent}, nil
		}
		// A Deployment whose old pods still serve is only Progressing until its deadline, so look at the new pods too.
		status := workload.Assess(env.Policy, live, env.Now)
		if status.State != health.Healthy && status.State != health.Suspended && workload.HasPodStuckOn(ctx, reader, live, image) {
			return health.Status{State: health.Unhealthy, Reason: "PodsStuck"}, nil
		}
		return status, nil
	}
}
