package managedresource

import (
	"context"
	"fmt"
	"slices"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/text"
)

// Exemption implements gate.Update.
func (u *update) Exemption(ctx context.Context, of gate.Class) gate.Exemption {
	var heldSince time.Time
	if of == gate.Health {
		heldSince = u.UnhealthySince(ctx)
	}
	return exemption(ctx, u.Env, u.New.Namespace, of, heldSince)
}

// exemption takes the time from which maxHold counts, which is zero if it does not apply.
func exemption(ctx context.Context, env *guard.Env, namespace string, of gate.Class, heldSince time.Time) gate.Exemption {
	if tooLong := env.PastMaxHold("the ManagedResource", heldSince); tooLong != "" {
		return gate.Exemption{Reason: tooLong}
	}
	switch owner, err := env.Cluster.ShootOf(ctx, namespace); {
	case err != nil && of.Holds():
		return gate.Exemption{Reason: fmt.Sprintf("the namespace's Cluster could not be read (%s)", text.Cause(err))}
	case owner == nil:
		return gate.Exemption{}
	case shoot.IsBeingDeleted(owner):
		// A deletion redeploys the control plane, so a denial by any rule would keep it from finishing.
		return gate.Exemption{Reason: "the Shoot is being deleted"}
	case !of.Holds():
		return gate.Exemption{}
	case of == gate.Health && shoot.NodesAreFailing(owner):
		return gate.Exemption{Reason: "the Shoot's nodes are not all ready, and their cure may be a later step of this reconciliation"}
	case shoot.InTransition(owner) == "" && gate.IsOverridden(owner, env.Now):
		// It comes last, so that the report lists only the overrides that have made a difference.
		return gate.Exemption{Reason: "on the Shoot " + gate.Override(owner, env.Now), IsOverride: true}
	default:
		return gate.Exemption{Reason: shoot.InTransition(owner)}
	}
}

// Ailment implements guard.ReleaseUpdate. The Shoot counts too, since a denial would stop all of its reconciliation.
func (u *update) Ailment(ctx context.Context) string {
	if stateBefore(ctx, u) == health.Unhealthy {
		return "the ManagedResource is unhealthy"
	}
	// If the Cluster cannot be read, that is an exemption.
	if owner, _ := u.Cluster.ShootOf(ctx, u.New.Namespace); owner != nil && shoot.IsDown(owner) {
		return "the Shoot is unhealthy"
	}
	return ""
}

// withOwnersWayOut adds to a denial what the Shoot's owner can do, who sees it in lastErrors but cannot reach the seed.
func withOwnersWayOut(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, verdict gate.Verdict) gate.Verdict {
	if !slices.ContainsFunc(verdict.Findings, func(f gate.Finding) bool { return f.Action == gate.Deny && f.Class.Holds() }) {
		return verdict
	}
	if owner, _ := env.Cluster.ShootOf(ctx, mr.Namespace); owner != nil && owner.Name != "" {
		verdict.WayOut += "\n" + gate.Flaw("The Shoot's", owner, env.Now) +
			"An override on the Shoot counts for the health and release rules too. In the garden, run: " + gate.OverrideCommand("shoot", owner) +
			"\nThen annotate the Shoot with gardener.cloud/operation=reconcile, or with gardener.cloud/operation=retry if it has Failed."
	}
	return verdict
}
