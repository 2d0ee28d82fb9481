package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Inherited returns the objects that a change of class makes the new resource manager delete in the new target,
// whoever owns them there. It takes over status.resources, and deletes what the payload lacks, even with keepObjects.
func (p *Plan) Inherited() []Owned {
	if !p.MovesTarget() || p.After.Err != nil || p.After.Stalls() {
		return nil
	}
	return slices.DeleteFunc(Listed(p.Old), func(obj Owned) bool { return p.After.Find(obj.Ref) != nil })
}

// Overwrites reports whether a request is sure to change more of a live object than its metadata.
func Overwrites(sent, live *unstructured.Unstructured) bool {
	if sent.GroupVersionKind().GroupKind() == kinds.Secret {
		return !maps.Equal(dataOf(sent), dataOf(live))
	}
	// The API server fills in no defaults in a ConfigMap, so there a key that is left out counts too.
	var stored *unstructured.Unstructured
	if sent.GroupVersionKind().GroupKind() == kinds.ConfigMap {
		stored = live
	}
	for name := range sent.Object {
		if name != "apiVersion" && name != "metadata" && name != "status" && ChangesField(stored, sent, live, name) {
			return true
		}
	}
	return false
}

func dataOf(obj *unstructured.Unstructured) map[string]string {
	var secret corev1.Secret
	_ = kinds.Unmarshal(obj, &secret) // Malformed reports a Secret that does not fit.
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	maps.Copy(data, secret.StringData)
	return data
}
