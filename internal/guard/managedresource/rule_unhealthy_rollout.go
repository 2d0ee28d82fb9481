package managedresource

import (
	"context"
	"fmt"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
)

// Such an update risks what still works, for a change that cannot be the cure.
var unhealthyRollout = rule{
	ID: "unhealthy-rollout", Default: gate.Deny, Class: gate.Health,
	Description: "The update restarts a healthy workload, and leaves an unhealthy one of the same ManagedResource untouched",
	Check:       checkUnhealthyRollout,
}

const mostlyUp = "at least nine tenths of its pods are up"

func checkUnhealthyRollout(ctx context.Context, u *update) []gate.Finding {
	switch {
	case !u.After.Complete(), u.MovesTarget():
		return nil
	case health.ApplyIsFailing(u.Old):
		return nil // Any new payload may be the repair.
	case u.Before.Err != nil:
		return []gate.Finding{gate.NotChecked("the stored payload", u.Before.Err)}
	case len(u.Before.Missing) > 0:
		return []gate.Finding{gate.NotChecked("the stored payload", fmt.Errorf("Secret %q does not exist", text.Shorten(u.Before.Missing[0])))}
	}
	restarted := restartedWorkloads(ctx, u)
	if len(restarted) == 0 {
		return nil
	}

	unhealthy, unread := unhealthyWorkloads(ctx, u)
	if len(unhealthy)+len(unread) == 0 || isRepair(ctx, u, unhealthy) {
		return nil
	}
	if len(unread) > 0 {
		// What could not be read may be what the update repairs.
		if err := unread[0].err; plan.IsUnexpected(err) || !reportedUnhealthySince(u.Old).IsZero() {
			return []gate.Finding{gate.NotChecked("the health of "+describe(u.New, unread[0].Ref()), err)}
		}
		return nil
	}

	var findings []gate.Finding
	restarts, cure := describeAll(u.New, restarted), possibleCure(ctx, u)
	for _, w := range unhealthy {
		if u.PastGrace(w.Since) {
			finding := gate.Finding{
				Object: key(w.Ref()),
				Message: fmt.Sprintf("this update restarts %s while %s has been unhealthy for %s (%s). Fix %q first.",
					restarts, describe(u.New, w.Ref()), u.Age(w.Since), w.Message, text.Shorten(w.GetName())),
			}
			if w.mostlyUp {
				finding.Downgrade(mostlyUp)
			}
			finding.Downgrade(cure)
			finding.Downgrade(possibleCureOfOperated(u, w.Ref()))
			findings = append(findings, finding)
		}
	}
	return findings
}
