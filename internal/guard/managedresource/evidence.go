package managedresource

import (
	"context"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/status"
)

// Stored implements guard.ReleaseUpdate.
func (u *update) Stored() client.Object {
	if u.Creates {
		return nil
	}
	return u.Old
}

// Place implements guard.ReleaseUpdate.
func (u *update) Place(ctx context.Context) releases.Place {
	return placeOf(ctx, u.Env, u.New.Namespace)
}

// placeOf goes by the namespace's Shoot. A namespace without one is a project of its own, and all whose Cluster cannot
// be read are one project together.
func placeOf(ctx context.Context, env *guard.Env, namespace string) releases.Place {
	switch owner, err := env.Cluster.ShootOf(ctx, namespace); {
	case err != nil:
		return releases.Place{}
	case owner == nil:
		return releases.Place{Project: namespace}
	default:
		return shoot.PlaceOf(owner)
	}
}

func member(ctx context.Context, env *guard.Env, obj client.Object) releases.Member {
	mr := fromObject(obj)
	m := releases.Member{
		Object: guard.NameOf(mr), Peers: v1alpha1.ReleaseID{ManagedResource: componentOf(mr)}, Place: placeOf(ctx, env, mr.Namespace),
		Generation: mr.Generation, Created: mr.CreationTimestamp.Time, Stamp: env.OwnStamp(mr), State: health.Progressing,
	}
	for _, release := range m.Stamp.Brought {
		m.Brought = append(m.Brought, releases.Brought{ID: releases.InManagedResource(m.Peers.ManagedResource, release), To: releases.WorkloadOf(release), Fields: release.Fields})
	}
	// Go by the annotation, since the resource manager's own conditions are False during many a sound rollout.
	switch mr.Annotations[v1alpha1.AnnotationHealth] {
	case status.Annotation(health.Unhealthy):
		m.State, m.UnhealthySince = health.Unhealthy, reportedUnhealthySince(mr)
	case status.Annotation(health.Suspended):
		m.State = health.Suspended
	case status.Annotation(health.Healthy):
		if resourcemanager.IsApplied(mr) {
			m.State = health.Healthy
		}
	}
	return m
}

// observe looks at the live workload, so a release that never ran is never blamed.
func observe(ctx context.Context, env *guard.Env, obj client.Object, questions []releases.Question) []releases.Observation {
	mr := fromObject(obj)
	_, known := resourcemanager.TargetOf(mr)
	if mr.DeletionTimestamp != nil || !known || resourcemanager.Ignores(mr) {
		return slices.Repeat([]releases.Observation{{State: health.Suspended}}, len(questions))
	}

	applied := func(q releases.Question) bool { return resourcemanager.IsApplied(mr) && mr.Generation > q.Generation }
	// Unlike an image, a configuration cannot be recognised in the live workload.
	canTell := func(q releases.Question) bool { return q.ID.Configuration == "" || applied(q) || q.State != "" }

	kind, name, _ := strings.Cut(questions[0].To, "/")
	outcomes := slices.Repeat([]health.Outcome{{Status: absent}}, len(questions))
	listed := slices.IndexFunc(mr.Status.Resources, func(entry resourcesv1alpha1.ObjectReference) bool { return entry.Kind == kind && entry.Name == name })
	if listed >= 0 && slices.ContainsFunc(questions, canTell) {
		outcomes = probeTarget(ctx, env, mr, releaseProbes(env, mr.Status.Resources[listed], questions)...)
	}

	seen := make([]releases.Observation, len(questions))
	for i, q := range questions {
		switch outcome := outcomes[i]; {
		case !canTell(q):
		case outcome.Status == absent:
			seen[i].Left = applied(q)
		case outcome.Status == otherCause:
			seen[i] = releases.OtherCause
		case outcome.State != health.Unknown:
			seen[i] = releases.Observation{State: outcome.State, Crashing: outcome.Status == crashing}
		}
	}
	return seen
}
