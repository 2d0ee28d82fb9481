package managedresource

import (
	"context"
	"slices"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cause"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// causes runs the checks behind the conditions once more, and looks behind each object that fails one.
func causes(ctx context.Context, env *guard.Env, obj client.Object, workload string) (found []cause.Cause) {
	mr := fromObject(obj)
	if resourcemanager.Ignores(mr) {
		return nil
	}
	var checks []policy.Attached
	inspected := inspect(ctx, env, mr)
	for i, check := range workloadChecks(env, mr, inspected) {
		if workload == "" || workload == check.Name {
			checks = append(checks, policy.Attached{Check: check, Ref: inspected.workloads[i].Ref})
		}
	}
	if workload == "" {
		for _, check := range env.Policy.ChecksOf(kinds.ManagedResource.Kind, mr) {
			isKnown := func(other policy.Attached) bool { return other.Ref == check.Ref && other.Target == check.Target }
			if check.Ref.Name != "" && !slices.ContainsFunc(checks, isKnown) {
				checks = append(checks, check)
			}
		}
	}

	// A probe that has timed out may still be running when the results are read.
	results := make([]atomic.Pointer[cause.Cause], len(checks))
	for i, check := range checks {
		checks[i].Probe = func(ctx context.Context, target client.Reader) (health.Status, error) {
			status, err := check.Probe(ctx, target)
			if status.State == health.Unhealthy || status.State == health.Progressing {
				results[i].Store(new(cause.Unexamined(check.Ref, status)))
				results[i].Store(new(cause.Of(ctx, target, check.Ref, status)))
			}
			return status, err
		}
	}
	env.Cluster.RunChecks(ctx, health.Subject{Object: mr}, policy.Checks(checks), env.Now)
	for _, state := range []health.State{health.Unhealthy, health.Progressing} {
		for i := range results {
			if c := results[i].Load(); c != nil && c.State == state {
				c.InShoot = checks[i].Target == health.TargetShoot
				found = append(found, *c)
			}
		}
	}
	return found
}
