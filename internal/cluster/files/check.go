package files

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/spelling"
	"github.com/healthgate/healthgate/internal/text"
)

// check returns the object as a client would have it, with whole numbers as integers. An unknown field is an error only
// if it is a slip that could change a verdict.
func check(obj Object) (Object, *Error) {
	if fault := checkIdentity(obj); fault != nil {
		return obj, fault
	}
	gvk := obj.GroupVersionKind()
	decode := func(part *unstructured.Unstructured) error {
		if typed, err := lookup.Scheme.New(gvk); err == nil {
			return kinds.Unmarshal(part, typed)
		}
		return nil
	}
	if decode(obj.Unstructured) != nil {
		field, hint := kinds.Misfit(obj.Unstructured, decode), ""
		if _, isBool, _ := unstructured.NestedBool(obj.Object, strings.Split(field, ".")...); isBool {
			hint = " (off, on, yes and no need quotes in YAML)"
		}
		return obj, obj.Errorf(field, "%s %q: %s has a value of the wrong type or form%s", gvk.Kind, obj.GetName(), text.OneLine(field), hint)
	}
	if fault := checkFields(obj); fault != nil {
		return obj, fault
	}
	checked := obj
	if checked.Unstructured = (&unstructured.Unstructured{}); kinds.Unmarshal(obj.Unstructured, &checked.Object) != nil {
		return obj, obj.Errorf("", "the object has no JSON form")
	}
	return checked, nil
}

// checkIdentity refuses a mistyped kind. Its object would pass for one of an unknown kind, and no rule would find it.
func checkIdentity(obj Object) *Error {
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		if fault := misspeltKey(obj, key); fault != nil {
			return fault
		}
	}
	gvk := obj.GroupVersionKind()
	if gvk.Version == "" || gvk.Kind == "" {
		return obj.Errorf("", "the object has no valid apiVersion and kind")
	}
	if slip, found := spelling.Kind(gvk); found {
		return obj.Errorf(slip.Field(), "%s", slip)
	}
	if !isValidKind(gvk.Kind) {
		return obj.Errorf("kind", "%q is not a valid kind; use ASCII letters and digits, and start with a letter", text.Shorten(gvk.Kind))
	}
	if first := gvk.Kind[:1]; first != strings.ToUpper(first) && lookup.Scheme.IsGroupRegistered(gvk.Group) {
		return obj.Errorf("kind", "there is no kind %q in %q; write the kind in full, as \"kubectl api-resources\" lists it", gvk.Kind, gvk.GroupVersion())
	}
	if obj.GetName() == "" {
		return obj.Errorf("metadata.name", "the %s's metadata.name is missing or is not text", gvk.Kind)
	}
	return nil
}

// isValidKind asks what the API server asks of a CRD's kind.
func isValidKind(kind string) bool { return len(validation.IsDNS1035Label(strings.ToLower(kind))) == 0 }

// misspeltKey reports a top-level key that stands in place of a missing one.
func misspeltKey(obj Object, key string) *Error {
	if written := writtenKey(obj.Object, key); written != key && written != "" {
		return obj.Errorf(written, "unknown field %q; did you mean %q?", written, key)
	}
	return nil
}

// writtenKey returns the key as the object spells it, or "" if it has none like it.
func writtenKey(object map[string]any, key string) string {
	if _, present := object[key]; present {
		return key
	}
	for _, written := range slices.Sorted(maps.Keys(object)) {
		if spelling.Likely(written, []string{key}) != "" {
			return written
		}
	}
	return ""
}
