package managedresource

import (
	"context"
	"fmt"
	"time"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/text"
)

// Exemption implements gate.Update.
func (u *update) Exemption(ctx context.Context, of gate.Class) string {
	var heldSince time.Time
	if of == gate.Health {
		heldSince = u.UnhealthySince(ctx)
	}
	return exemption(ctx, u.Env, u.New.Namespace, heldSince)
}

// exemption takes the time from which maxHold counts, which is zero if it does not apply.
func exemption(ctx context.Context, env *guard.Env, namespace string, heldSince time.Time) string {
	if !heldSince.IsZero() && env.Now.Sub(heldSince) > env.Policy.MaxHold.Duration {
		return fmt.Sprintf("the ManagedResource has been unhealthy for %s, which is longer than maxHold", env.Age(heldSince))
	}
	switch owner, err := env.Cluster.ShootOf(ctx, namespace); {
	case err != nil:
		return fmt.Sprintf("the namespace's Cluster could not be read (%s)", text.Cause(err))
	case owner == nil:
		return ""
	default:
		return shoot.InTransition(owner)
	}
}
