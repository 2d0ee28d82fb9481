package gate

import (
	"cmp"
	"context"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/managedresources"
)

// Preview returns what an update changes, and which workloads it restarts whatever their health. old may be nil. A
// workload that only other injected labels restart is among the changes too.
func (g *Gate) Preview(ctx context.Context, old, mr *resourcesv1alpha1.ManagedResource) (changes []managedresources.Change, restarted []managedresources.Ref, _ error) {
	u := g.readPayloadUpdate(ctx, old, mr, false)
	if err := cmp.Or(u.after.err, u.before.err); err != nil {
		return nil, nil, err
	}
	if u.movesTarget() {
		nothing := &managedresources.Payload{}
		return slices.Concat(managedresources.Diff(u.before.Payload, nothing), managedresources.Diff(nothing, u.after.Payload)), nil, nil
	}
	changes = u.changes
	for _, obj := range u.after.Objects {
		stored := u.before.Find(obj.Ref())
		if stored == nil || !judged(obj) || !slices.Contains(rollingKinds, obj.Ref().GroupKind()) || obj.Equal(stored) && !u.relabels() {
			continue
		}
		live, err := u.live(ctx, stored.Ref())
		if err != nil {
			live = stored.Unstructured
		}
		if change := (managedresources.Change{Old: stored, New: obj}); live != nil && u.restartsPods(change, live) {
			if restarted = append(restarted, obj.Ref()); obj.Equal(stored) {
				changes = append(changes, change)
			}
		}
	}
	return changes, restarted, nil
}
