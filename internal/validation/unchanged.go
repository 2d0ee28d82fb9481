package validation

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// withoutLiveSchemas returns a CRD in which each schema that the live one has too is replaced by the smallest. An
// upgrade often changes all CRDs and few schemas, and those take nearly all the time.
func withoutLiveSchemas(sent, live *unstructured.Unstructured) *unstructured.Unstructured {
	spec, _ := sent.Object["spec"].(map[string]any)
	versions, _ := spec["versions"].([]any)
	value, _, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "versions")
	liveVersions, _ := value.([]any)
	if len(versions) == 0 {
		return sent
	}
	versions = slices.Clone(versions)
	for i := range min(len(versions), len(liveVersions)) {
		version, _ := versions[i].(map[string]any)
		liveVersion, _ := liveVersions[i].(map[string]any)
		if version["schema"] != nil && equalJSON(version["schema"], liveVersion["schema"]) {
			version = maps.Clone(version)
			version["schema"] = map[string]any{"openAPIV3Schema": map[string]any{"type": "object"}}
			versions[i] = version
		}
	}
	content, spec := maps.Clone(sent.Object), maps.Clone(spec)
	content["spec"], spec["versions"] = spec, versions
	return &unstructured.Unstructured{Object: content}
}

// equalJSON takes a payload's value, in which every number is a float64, and a live one.
func equalJSON(sent, live any) bool {
	switch live := live.(type) {
	case map[string]any:
		fields, ok := sent.(map[string]any)
		return ok && maps.EqualFunc(fields, live, equalJSON)
	case []any:
		items, ok := sent.([]any)
		return ok && slices.EqualFunc(items, live, equalJSON)
	case int64:
		return sent == float64(live)
	default:
		return sent == live
	}
}
