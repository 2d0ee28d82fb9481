package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"
)

// Patch is a JSON patch. Each operation must apply to the object as it is, since one that does not fails the request
// whatever a webhook's failure policy says.
type Patch []jsonpatch.Operation

// Patch merges the report's conditions into the list status.FIELD.
func (r Report) Patch(field string, present []gardencorev1beta1.Condition, hasStatus bool) Patch {
	patch := PatchConditions(field, present, Merge(present, r.Conditions))
	if len(patch) > 0 && !hasStatus {
		return slices.Insert(patch, 0, jsonpatch.NewOperation("add", "/status", struct{}{}))
	}
	return patch
}

// PatchConditions turns the list status.FIELD from present into wanted. It leaves alone the entries that stay where
// they are, with any fields that healthgate does not know.
func PatchConditions(field string, present, wanted []gardencorev1beta1.Condition) Patch {
	list := "/status/" + field
	if len(present) == 0 && len(wanted) > 0 {
		return Patch{jsonpatch.NewOperation("add", list, wanted)}
	}
	// An entry stays unless it is unwanted, or must move behind one that is yet to come.
	var (
		patch Patch
		kept  = make([]bool, len(wanted))
		next  int
		size  int
	)
	for _, c := range present {
		offset := slices.IndexFunc(wanted[next:], func(w gardencorev1beta1.Condition) bool { return w.Type == c.Type })
		if offset < 0 || slices.ContainsFunc(wanted[next:next+offset], func(skipped gardencorev1beta1.Condition) bool { return Has(present, skipped.Type) }) {
			patch = append(patch, jsonpatch.NewOperation("remove", fmt.Sprintf("%s/%d", list, size), nil))
			continue
		}
		if w := wanted[next+offset]; !equality.Semantic.DeepEqual(c, w) {
			patch = append(patch, jsonpatch.NewOperation("replace", fmt.Sprintf("%s/%d", list, size), w))
		}
		kept[next+offset], next, size = true, next+offset+1, size+1
	}
	for i, w := range wanted {
		if !kept[i] {
			patch = append(patch, jsonpatch.NewOperation("add", fmt.Sprintf("%s/%d", list, i), w))
		}
	}
	return patch
}

// AnnotationsFit reports whether the annotations stay within the size limit, beyond which a request fails.
func AnnotationsFit(present, wanted map[string]string) bool {
	return apivalidation.ValidateAnnotationsSize(labels.Merge(present, wanted)) == nil
}

// PatchAnnotations sets some annotations, and removes those whose wanted value is empty. It does nothing if it
// would have to set one that does not fit.
func PatchAnnotations(present, wanted map[string]string) Patch {
	onlyRemoves := !slices.ContainsFunc(slices.Collect(maps.Values(wanted)), func(value string) bool { return value != "" })
	if !onlyRemoves && !AnnotationsFit(present, wanted) {
		return nil
	}
	var patch Patch
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		path := "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
		switch value := wanted[key]; value {
		case present[key]:
		case "":
			patch = append(patch, jsonpatch.NewOperation("remove", path, nil))
		default:
			patch = append(patch, jsonpatch.NewOperation("add", path, value))
		}
	}
	if len(patch) > 0 && len(present) == 0 {
		patch = slices.Insert(patch, 0, jsonpatch.NewOperation("add", "/metadata/annotations", struct{}{}))
	}
	return patch
}
