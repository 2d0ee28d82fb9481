package gate

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// preciousKinds take data or other objects with them when they are deleted.
var preciousKinds = []schema.GroupKind{kinds.Namespace, kinds.CustomResourceDefinition, kinds.PersistentVolumeClaim, kinds.StatefulSet}

// object-removed: the update deletes a Namespace, CRD, PersistentVolumeClaim or StatefulSet, or everything.
func (u *payloadUpdate) objectRemoved(ctx context.Context) []Finding {
	if u.movesTarget() || len(u.after.Objects)+len(u.after.Defects) == 0 {
		var all []managedresources.Ref
		for _, obj := range u.dropped() {
			if !resourcemanager.Keeps(obj.record) {
				all = append(all, obj.ref)
			}
		}
		if len(all) == 0 {
			return nil
		}
		return []Finding{{Message: fmt.Sprintf("this update deletes everything that the ManagedResource has applied: %s.", u.names(all))}}
	}

	var findings []Finding
	for _, ref := range u.losses(ctx, func(ref managedresources.Ref) bool { return slices.Contains(preciousKinds, ref.GroupKind()) }) {
		findings = append(findings, Finding{Object: key(ref), Message: fmt.Sprintf("this update deletes %s.", u.name(ref))})
	}
	return findings
}
