package cli

import (
	"context"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
)

type statusRow struct {
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	State     health.State `json:"state"`
	Since     time.Time    `json:"since,omitzero"`
	// Held is set if a restart that repairs nothing, or a Shoot's minor upgrade, would be denied.
	Held bool   `json:"held"`
	Why  string `json:"why"`
	// PausedUntil is set on a health check of machines while it is paused.
	PausedUntil time.Time `json:"pausedUntil,omitzero"`
	// Version, Seed and ControlPlane are set for a Shoot. The last is its namespace in the seed.
	Version      string `json:"version,omitempty"`
	Seed         string `json:"seed,omitempty"`
	ControlPlane string `json:"controlPlane,omitempty"`

	// NextMinor is set for a Shoot too.
	NextMinor *guard.NextMinor `json:"nextMinor,omitempty"`
	statusDetails
}

// rowOf explains an object's state by the denial that it would cause, if any, and otherwise by its health.
func (c *statusCommand) rowOf(ctx context.Context, kind *guard.Kind, obj client.Object) statusRow {
	summary := kind.Summarize(ctx, c.env, obj)
	row := statusRow{Kind: kind.GVK.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), State: summary.State, Since: summary.Since.UTC()}
	row.Version, row.Seed, row.ControlPlane, row.NextMinor = summary.Version, summary.Seed, summary.ControlPlane, summary.NextMinor
	if row.Held = !summary.WhatIf.Allowed(); row.Held {
		row.Why = strings.Join(summary.WhatIf.Lines(gate.Deny), " ")
	} else if row.State != health.Healthy {
		row.Why = summary.Message
	}
	return row
}
