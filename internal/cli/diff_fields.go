package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxFieldBytes bounds the changed fields of one diff. Each repeats its whole path, so they can outgrow any payload.
const maxFieldBytes = 16 << 20

// fieldChange holds JSON values, or nothing where the field is absent.
type fieldChange struct {
	Field string `json:"field"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`
}

// fieldLister lists the changed fields of a series of objects. The zero value is ready.
type fieldLister struct {
	bytes int
}

// changedFields masks all of a Secret but its kind, its type and its labels. An annotation can hold a copy of the data.
// more is set if fields are left out because of maxFieldBytes.
func (l *fieldLister) changedFields(old, updated *unstructured.Unstructured) (changes []fieldChange, more bool) {
	isSecret := strings.HasSuffix(updated.GetKind(), "Secret")
	complete := compare(nil, old.Object, updated.Object, func(change fieldChange) bool {
		if path := change.Field; isSecret && path != "apiVersion" && path != "type" && path != "immutable" && !strings.HasPrefix(path, "metadata.labels") {
			change.Old, change.New = mask(change.Old), mask(change.New)
		}
		const overhead = 100
		if l.bytes += len(change.Field) + len(change.Old) + len(change.New) + overhead; l.bytes > maxFieldBytes {
			return false
		}
		changes = append(changes, change)
		return true
	})
	slices.SortFunc(changes, func(a, b fieldChange) int { return cmp.Compare(a.Field, b.Field) })
	return changes, !complete
}

func mask(value string) string {
	if value == "" {
		return ""
	}
	return "(masked)"
}

// absent stands for the value of a field that does not exist, which differs from null.
type absent struct{}

// compare yields the leaves that differ between two JSON values, and reports whether yield has taken them all.
func compare(path *field.Path, old, updated any, yield func(fieldChange) bool) bool {
	if before, after := leaf(old), leaf(updated); before != after && !yield(fieldChange{path.String(), before, after}) {
		return false
	}
	oldFields, _ := old.(map[string]any)
	newFields, _ := updated.(map[string]any)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(oldFields)), maps.Keys(newFields))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if !compare(path.Child(key), fieldOf(oldFields, key), fieldOf(newFields, key), yield) {
			return false
		}
	}
	oldItems, _ := old.([]any)
	newItems, _ := updated.([]any)
	for i := range max(len(oldItems), len(newItems)) {
		if !compare(path.Index(i), itemOf(oldItems, i), itemOf(newItems, i), yield) {
			return false
		}
	}
	return true
}

func fieldOf(fields map[string]any, key string) any {
	if value, ok := fields[key]; ok {
		return value
	}
	return absent{}
}

func itemOf(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return absent{}
}

// leaf returns a value as text, or nothing if it is absent or has fields or items.
func leaf(value any) string {
	switch value := value.(type) {
	case absent:
		return ""
	case map[string]any:
		if len(value) > 0 {
			return ""
		}
	case []any:
		if len(value) > 0 {
			return ""
		}
	case string:
		return fmt.Sprintf("%q", value)
	}
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	return string(encoded)
}
