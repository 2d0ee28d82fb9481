package managedresources

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/podspec"
)

// MissingKey is a key that the pods of a workload require, and that the payload's own ConfigMap or Secret lacks.
type MissingKey struct {
	Workload, From *Object
	Key            string
	// Immutable is set if nobody can add the key to the live object.
	Immutable bool
}

// MissingKeys leaves out workloads that start no pods or run only once, and objects that are empty or ask a controller
// to fill them in. Only Outline looks for missing keys.
func (p *Payload) MissingKeys() (missing []MissingKey) {
	for _, obj := range p.Objects {
		if p.Find(obj.Ref()) != obj {
			continue
		}
		for _, need := range p.keys[obj].required {
			from := p.Find(Ref{GroupVersionKind: need.Kind.WithVersion("v1"), Namespace: obj.GetNamespace(), Name: need.Name})
			if offered := p.keys[from].offered; offered != nil && offered.Lacks(need.Key) && !offered.IsPlaceholder() {
				missing = append(missing, MissingKey{obj, from, need.Key, offered.Immutable})
			}
		}
	}
	return missing
}

// keyUse is what an outline keeps of the keys that an object offers to pods, or that its pods require.
type keyUse struct {
	offered  *podspec.Keys
	required []podspec.Need
}

func keyUseOf(whole *unstructured.Unstructured) keyUse {
	if keys, ok := podspec.KeysOf(whole); ok {
		return keyUse{offered: &keys}
	}
	if kind := whole.GroupVersionKind().GroupKind(); !podspec.IsIn(kind) || podspec.RunsOnce(kind) || podspec.IsIdle(whole) {
		return keyUse{}
	}
	needs := slices.DeleteFunc(podspec.Needs(podspec.Of(whole)), func(need podspec.Need) bool { return need.Key == "" || need.Optional })
	return keyUse{required: append([]podspec.Need(nil), needs...)} // A copy has no spare capacity.
}

// size estimates the bytes of memory that it holds.
func (k keyUse) size() (bytes int64) {
	const perName, perNeed = 32, 96
	if k.offered != nil {
		for _, name := range k.offered.Names {
			bytes += perName + int64(len(name))
		}
	}
	for _, need := range k.required {
		bytes += perNeed + int64(len(need.Name)+len(need.Key))
	}
	return bytes
}

func (p *Payload) noteKeys(obj *Object, use keyUse) {
	if use.offered == nil && len(use.required) == 0 {
		return
	}
	if p.keys == nil {
		p.keys = map[*Object]keyUse{}
	}
	p.keys[obj] = use
}
