package managedresource

import (
	"cmp"
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/managedresources"
)

// Preview returns what an update changes, and which workloads it restarts whatever their health. old may be nil. A
// workload that restarts only because the injected labels change is among the changes too.
func Preview(ctx context.Context, env *guard.Env, old, mr *resourcesv1alpha1.ManagedResource) (changes []managedresources.Change, restarted []managedresources.Ref, _ error) {
	p := newPlan(ctx, env, old, mr)
	if err := cmp.Or(p.After.Err, p.Before.Err); err != nil {
		return nil, nil, err
	}
	if p.MovesTarget() {
		nothing := &managedresources.Payload{}
		return slices.Concat(managedresources.Diff(p.Before.Payload, nothing), managedresources.Diff(nothing, p.After.Payload)), nil, nil
	}
	changes = p.Changes
	for _, change := range p.RestartCandidates() {
		live, err := p.Live(ctx, change.Old.Ref())
		if err != nil {
			live = change.Old.Unstructured
		}
		if live != nil && p.Restarts(change, live) {
			if restarted = append(restarted, change.Ref()); change.New.Equal(change.Old) {
				changes = append(changes, change)
			}
		}
	}
	return changes, restarted, nil
}
