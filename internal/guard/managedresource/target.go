package managedresource

import (
	"context"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// probeTarget runs probes in the cluster that the payload goes to, which must be known.
func probeTarget(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, probes ...health.Probe) []health.Outcome {
	target, _ := resourcemanager.TargetOf(mr)
	checks := make([]health.Check, len(probes))
	for i, probe := range probes {
		checks[i] = health.Check{ConditionType: v1alpha1.ConditionWorkloadsHealthy, Target: target, Probe: probe}
	}
	return env.Cluster.RunChecks(ctx, health.Subject{Object: mr}, checks, env.Now)[0].Outcomes
}

// WithPods is health.WithPods for an object that has been read from the ManagedResource's target.
func WithPods(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, live *unstructured.Unstructured, status health.Status) health.Status {
	if status.State != health.Progressing && status.State != health.Unhealthy {
		return status
	}
	outcome := probeTarget(ctx, env, mr, func(ctx context.Context, target client.Reader) (health.Status, error) {
		return health.WithPods(ctx, target, live, status), nil
	})[0]
	if !outcome.Ran {
		return status
	}
	return outcome.Status
}
