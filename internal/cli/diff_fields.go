package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// fieldChange holds JSON values, or nothing where the field is absent.
type fieldChange struct {
	Field string `json:"field"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`
}

// changedFields masks all of a Secret but its kind, its type and its labels. An annotation can hold a copy of the data.
func changedFields(old, updated *unstructured.Unstructured) []fieldChange {
	before, after := map[string]string{}, map[string]string{}
	flatten(nil, old.Object, before)
	flatten(nil, updated.Object, after)
	isSecret := strings.HasSuffix(updated.GetKind(), "Secret")

	var changes []fieldChange
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))))) {
		change := fieldChange{path, before[path], after[path]}
		if change.Old == change.New {
			continue
		}
		if isSecret && path != "apiVersion" && path != "type" && path != "immutable" && !strings.HasPrefix(path, "metadata.labels") {
			change.Old, change.New = mask(change.Old), mask(change.New)
		}
		changes = append(changes, change)
	}
	return changes
}

func mask(value string) string {
	if value == "" {
		return ""
	}
	return "(masked)"
}

// flatten puts the leaves of a JSON value into a map by their paths.
func flatten(path *field.Path, value any, leaves map[string]string) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			flatten(path.Child(key), child, leaves)
		}
		if len(value) > 0 {
			return
		}
	case []any:
		for i, item := range value {
			flatten(path.Index(i), item, leaves)
		}
		if len(value) > 0 {
			return
		}
	case string:
		leaves[path.String()] = fmt.Sprintf("%q", value)
		return
	}
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	leaves[path.String()] = string(encoded)
}
