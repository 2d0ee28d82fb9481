package status

import (
	"context"
	"encoding/json"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Patches are what must be written to one object.
type Patches struct {
	// Status goes to the status subresource, and Object to the object itself.
	Status, Object Patch
}

// Empty reports whether there is nothing to write.
func (p Patches) Empty() bool { return len(p.Status)+len(p.Object) == 0 }

// Write sends the patches that are not empty. It does so under an optimistic lock, so that what others have written
// meanwhile is never lost.
func (p Patches) Write(ctx context.Context, c client.Client, obj client.Object) error {
	send := func(patch Patch, to func(client.Patch) error) error {
		if len(patch) == 0 {
			return nil
		}
		lock := jsonpatch.NewOperation("replace", "/metadata/resourceVersion", obj.GetResourceVersion())
		encoded, err := json.Marshal(slices.Concat(Patch{lock}, patch))
		if err != nil {
			return err
		}
		return to(client.RawPatch(types.JSONPatchType, encoded))
	}
	if err := send(p.Status, func(patch client.Patch) error { return c.Status().Patch(ctx, obj, patch) }); err != nil {
		return err
	}
	return send(p.Object, func(patch client.Patch) error { return c.Patch(ctx, obj, patch) })
}
