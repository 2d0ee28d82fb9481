package shoot

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cause"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// causes has only the Shoot's own account and its Events. Its pods are in clusters that the garden does not contact.
func causes(ctx context.Context, env *guard.Env, obj client.Object, _ string) []cause.Cause {
	shoot := fromObject(obj)
	status := health.Shoot(shoot)
	if len(shoot.Status.LastErrors) > 0 {
		var descriptions []string
		for _, e := range shoot.Status.LastErrors {
			descriptions = append(descriptions, e.Description)
		}
		status.Message = strings.Join(descriptions, "; ")
	} else if status.State != health.Unhealthy {
		return nil
	}

	ref := managedresources.Ref{GroupVersionKind: kinds.Shoot, Namespace: shoot.Namespace, Name: shoot.Name}
	// A probe that has timed out may still be running when the result is read.
	result := make(chan cause.Cause, 1)
	env.Cluster.RunChecks(ctx, health.Subject{Object: shoot}, []health.Check{{
		ConditionType: v1alpha1.ConstraintUpgradeAllowed,
		Probe: func(ctx context.Context, garden client.Reader) (health.Status, error) {
			result <- cause.Of(ctx, garden, ref, status)
			return status, nil
		},
	}}, env.Now)
	select {
	case c := <-result:
		return []cause.Cause{c}
	default:
		return []cause.Cause{cause.Unexamined(ref, status)}
	}
}
