package managedresource

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// statefulKinds take data or other objects with them when they are deleted.
var statefulKinds = []schema.GroupKind{kinds.Namespace, kinds.CustomResourceDefinition, kinds.PersistentVolumeClaim, kinds.StatefulSet}

var objectRemoved = rule{
	ID: "object-removed", Default: gate.Warn,
	Description: "The update deletes a Namespace, CRD, PersistentVolumeClaim or StatefulSet, or everything",
	Check:       checkObjectRemoved,
}

func checkObjectRemoved(ctx context.Context, u *update) []gate.Finding {
	if u.MovesTarget() || len(u.After.Objects)+len(u.After.Defects) == 0 {
		var all []managedresources.Ref
		for _, obj := range u.Dropped() {
			if !resourcemanager.Keeps(obj.Known) {
				all = append(all, obj.Ref)
			}
		}
		if len(all) == 0 {
			return nil
		}
		return []gate.Finding{{Message: fmt.Sprintf("this update deletes everything that the ManagedResource has applied: %s.", describeAll(u.New, all))}}
	}

	var findings []gate.Finding
	for _, ref := range u.Deleted(ctx, func(ref managedresources.Ref) bool { return slices.Contains(statefulKinds, ref.GroupKind()) }) {
		findings = append(findings, gate.Finding{Object: key(ref), Message: fmt.Sprintf("this update deletes %s.", describe(u.New, ref))})
	}
	return findings
}
