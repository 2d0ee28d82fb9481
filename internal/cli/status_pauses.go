package cli

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/text"
)

// pauseRows returns the objects whose remediation is paused, from the policy's status. namespace may be empty. found
// is false if there is no policy to be read.
func (c *statusCommand) pauseRows(ctx context.Context, namespace string) (rows []statusRow, found bool, err error) {
	policy, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, c.conn, "", v1alpha1.PolicyName)
	if policy == nil {
		if apierrors.IsForbidden(err) {
			err = nil // Loading the policy has said so.
		}
		return nil, false, err
	}
	if degraded := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionRemediationDegraded); degraded != nil && degraded.Status == "True" {
		fmt.Fprintln(c.ErrOut, "warning: pausing remediation is degraded:", text.OneLine(degraded.Message))
	}
	for _, paused := range policy.Status.Paused {
		if namespace != "" && paused.Namespace != namespace {
			continue
		}
		row := statusRow{Kind: paused.Kind, Namespace: paused.Namespace, Name: paused.Name, State: health.Progressing, Since: paused.Since.Time}
		switch {
		case paused.Expired:
			row.Why = "the pause has expired, and remediation is on again during the upgrade: " + paused.Upgrade
		case paused.YieldsTo != "":
			row.Why = fmt.Sprintf("remediation is on until Machine %q is back or replaced, since it would stall the upgrade: %s", paused.YieldsTo, paused.Upgrade)
		default:
			row.Why = fmt.Sprintf("remediation is paused until %s at the latest, for the upgrade: %s", paused.Until.UTC().Format(time.RFC3339), paused.Upgrade)
			row.State, row.PausedUntil = health.Suspended, paused.Until.Time
		}
		rows = append(rows, row)
	}
	return rows, true, nil
}
