package managedresource

import (
	"context"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
)

// ReadAhead implements guard.Update. It starts the two slow requests of an everyday rollout, the dry run and the list of
// quotas, beside the reads for the stamp. In a larger update they would take the time of the rules that come first.
func (u *update) ReadAhead(ctx context.Context) {
	if !u.Complete() || len(u.After.Defects) > 0 || len(u.Changes) > parallel.AtOnce || u.Relabels() || u.MovesTarget() {
		return
	}
	if u.Gate().ModeOf(v1alpha1.RuleObjectInvalid) != v1alpha1.ModeOff {
		parallel.Ahead(func() { u.DryRuns(ctx) })
	}
	if u.Gate().ModeOf(v1alpha1.RulePodsRefused) != v1alpha1.ModeOff {
		parallel.Ahead(func() {
			parallel.Each(namespacesOfPods(u), func(_ int, namespace string) { _, _ = u.Desired().After.List(ctx, kinds.ResourceQuota, namespace) })
		})
	}
}
