package status

import (
	"context"
	"encoding/json"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Write sends one patch to the status subresource and one to the object itself, unless they are empty. It does so
// under an optimistic lock, so that what others have written meanwhile is never lost.
func Write(ctx context.Context, c client.Client, obj client.Object, toStatus, toObject Patch) error {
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
	if err := send(toStatus, func(patch client.Patch) error { return c.Status().Patch(ctx, obj, patch) }); err != nil {
		return err
	}
	return send(toObject, func(patch client.Patch) error { return c.Patch(ctx, obj, patch) })
}
