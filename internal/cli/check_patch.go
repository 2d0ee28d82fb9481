package cli

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
)

// applyDry sends a manifest as a dry run, in the way in which its object has been applied so far. A plain update would
// not do: it would clear the fields that Gardener has filled in, such as a Shoot's seed, and be refused for that.
func applyDry(ctx context.Context, c client.Client, manifest *unstructured.Unstructured) error {
	wanted, stored := withoutServersFields(manifest), &unstructured.Unstructured{}
	stored.SetGroupVersionKind(wanted.GroupVersionKind())
	switch err := c.Get(ctx, client.ObjectKeyFromObject(wanted), stored); {
	case apierrors.IsNotFound(err):
		return c.Create(ctx, wanted, client.DryRunAll)
	case err != nil:
		return err
	}
	if manager := applierOf(stored); manager != "" {
		body, err := json.Marshal(wanted)
		if err != nil {
			return err
		}
		return c.Patch(ctx, stored, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(manager), client.ForceOwnership, client.DryRunAll)
	}
	merged, err := mergedAsByKubectl(stored, wanted)
	if err != nil {
		return err
	}
	return c.Patch(ctx, merged, client.MergeFrom(stored), client.DryRunAll)
}

// withoutServersFields leaves out what "kubectl get" adds to a manifest. The result shares all else with obj.
func withoutServersFields(obj *unstructured.Unstructured) *unstructured.Unstructured {
	bare := maps.Clone(obj.Object)
	delete(bare, "status")
	if metadata, ok := bare["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		for _, field := range []string{"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"} {
			delete(metadata, field)
		}
		bare["metadata"] = metadata
	}
	return &unstructured.Unstructured{Object: bare}
}

// applierOf returns the field manager that keeps the object by server-side apply, as Flux does, if there is just one.
func applierOf(stored metav1.Object) string {
	appliers := slices.DeleteFunc(stored.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation != metav1.ManagedFieldsOperationApply || entry.Subresource != ""
	})
	if _, byKubectl := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]; byKubectl || len(appliers) != 1 {
		return ""
	}
	return appliers[0].Manager
}

// mergedAsByKubectl returns what "kubectl apply" would make of the stored object. It drops only the fields that the
// last apply has set.
func mergedAsByKubectl(stored, wanted *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var last unstructured.Unstructured
	if json.Unmarshal([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last.Object) != nil || last.Object == nil {
		last.Object = map[string]any{}
	}
	var encoded [3][]byte
	for i, obj := range []*unstructured.Unstructured{withoutServersFields(&last), wanted, stored} {
		var err error
		if encoded[i], err = json.Marshal(obj.Object); err != nil {
			return nil, err
		}
	}
	known, err := strategicpatch.NewPatchMetaFromStruct(lookup.New(stored.GroupVersionKind()))
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(encoded[0], encoded[1], encoded[2], openSchema{known}, true)
	if err != nil {
		return nil, err
	}
	content, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(encoded[2], patch, openSchema{known})
	if err != nil {
		return nil, err
	}
	merged := &unstructured.Unstructured{}
	return merged, merged.UnmarshalJSON(content)
}

// openSchema merges by a Go type as far as that goes. Beyond it, as in a providerConfig or a newer Gardener's fields, maps
// are merged and lists replaced. The zero value knows no field.
type openSchema struct {
	known strategicpatch.LookupPatchMeta
}

// LookupPatchMetadataForStruct implements strategicpatch.LookupPatchMeta.
func (s openSchema) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.below(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct)
}

// LookupPatchMetadataForSlice implements strategicpatch.LookupPatchMeta.
func (s openSchema) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.below(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice)
}

// Name implements strategicpatch.LookupPatchMeta.
func (s openSchema) Name() string { return "object" }

type patchMetaLookup func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error)

func (s openSchema) below(key string, find patchMetaLookup) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if s.known != nil {
		if known, meta, err := find(s.known, key); err == nil {
			return openSchema{known}, meta, nil
		}
	}
	return openSchema{}, strategicpatch.PatchMeta{}, nil
}
