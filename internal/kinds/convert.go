package kinds

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Unmarshal fills a Go value from obj by way of JSON, as the API server does with a request.
func Unmarshal[T any](obj *unstructured.Unstructured, into T) error {
	encoded, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(encoded, into)
}

// Misfit returns the path of the field that makes convert fail on obj, which it finds by converting ever smaller parts.
// The conversion's own error would not do: it seldom names the field, and often quotes its value.
func Misfit(obj *unstructured.Unstructured, convert func(*unstructured.Unstructured) error) string {
	path := narrow(nil, obj.Object, func(part any) bool {
		content, _ := part.(map[string]any)
		return convert(&unstructured.Unstructured{Object: content}) != nil
	})
	if path == nil {
		return ""
	}
	return path.String()
}

// narrow descends into value. fails reports whether the object still fails with only part in value's place.
func narrow(path *field.Path, value any, fails func(part any) bool) *field.Path {
	switch value := value.(type) {
	case map[string]any:
		if fails(map[string]any{}) {
			return path
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if only := func(part any) bool { return fails(map[string]any{key: part}) }; only(value[key]) {
				return narrow(path.Child(key), value[key], only)
			}
		}
	case []any:
		if fails([]any{}) {
			return path
		}
		for i, item := range value {
			if only := func(part any) bool { return fails([]any{part}) }; only(item) {
				return narrow(path.Index(i), item, only)
			}
		}
	}
	return path
}
