// Package configuration identifies a change to a workload's pod template, or to the ConfigMaps that it uses, so that
// the same change has the same hash in every cluster. It gives out hashes and field paths, and never a value.
package configuration

import (
	"fmt"
	"sync"

	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// Change is the difference between two versions of a workload. It is empty if they are configured alike.
type Change struct {
	Hash string
	// Fields lists the paths that differ, with commas. It ends in "..." if there was no room for all.
	Fields string
}

// Comparison compares the workloads of two payloads. It is not safe for concurrent use.
type Comparison struct {
	before, after *managedresources.Payload
	names         func() Names
	suffixes      func() suffixes
	// configMaps remembers results, since many workloads may use one large ConfigMap.
	configMaps map[managedresources.Change]difference
}

// Compare prepares a comparison. It calls names at most once, and only when it has found a difference.
func Compare(before, after *managedresources.Payload, names func() Names) *Comparison {
	return &Comparison{
		before: before, after: after, names: sync.OnceValue(func() Names { return names().With(nil) }),
		suffixes:   sync.OnceValue(func() suffixes { return suffixesIn(before, after) }),
		configMaps: map[managedresources.Change]difference{},
	}
}

// Of returns the change between two versions of a workload. own are names that only this workload has, such as its pool.
func (c *Comparison) Of(old, updated *managedresources.Object, own Names) Change {
	d := differ{suffixes: c.suffixes, names: sync.OnceValue(func() Names { return c.names().With(own) })}
	oldMetadata, oldSpec := podspec.Template(old.Unstructured)
	metadata, spec := podspec.Template(updated.Unstructured)
	parts := []difference{d.maps(nil, oldSpec, spec), d.value(&path{key: "metadata"}, oldMetadata, metadata)}

	predecessors := map[string]*managedresources.Object{}
	for _, used := range configMapsOf(old, c.before) {
		predecessors[used.role] = used.Object
	}
	for _, used := range configMapsOf(updated, c.after) {
		predecessor := predecessors[used.role]
		if predecessor == nil {
			predecessor = c.before.Find(used.Ref())
		}
		parts = append(parts, c.ofConfigMap(predecessor, used.Object))
	}
	all := combine(parts)
	if all.isEmpty() {
		return Change{}
	}
	return Change{Hash: fmt.Sprintf("%x", all.digest[:8]), Fields: listFields(all.paths, d.names())}
}

// ofConfigMap takes nil for a ConfigMap without a predecessor.
func (c *Comparison) ofConfigMap(old, updated *managedresources.Object) difference {
	pair := managedresources.Change{Old: old, New: updated}
	found, known := c.configMaps[pair]
	if !known {
		d := differ{suffixes: c.suffixes, names: c.names}
		found = d.value(&path{parent: &path{key: configMapKind}, key: withoutSuffix(updated.GetName()), named: true}, contentOf(old), contentOf(updated))
		c.configMaps[pair] = found
	}
	return found
}

func contentOf(configMap *managedresources.Object) map[string]any {
	if configMap == nil {
		return nil
	}
	return map[string]any{"data": configMap.Object["data"], "binaryData": configMap.Object["binaryData"]}
}

const configMapKind = "ConfigMap"

// usedConfigMap is a ConfigMap of a payload. Its role stays the same when it is replaced by one with another suffix.
type usedConfigMap struct {
	*managedresources.Object
	role string
}

// configMapsOf returns the payload's ConfigMaps that the workload uses and that the resource manager keeps up to date.
func configMapsOf(obj *managedresources.Object, payload *managedresources.Payload) (used []usedConfigMap) {
	seen, roles := map[*managedresources.Object]bool{}, numbering{}
	for _, ref := range workload.References(obj.Unstructured) {
		if configMap := payload.Find(ref); ref.Kind == configMapKind && configMap != nil && !seen[configMap] && resourcemanager.Reconciles(configMap) {
			seen[configMap], used = true, append(used, usedConfigMap{configMap, roles.next(withoutSuffix(ref.Name))})
		}
	}
	return used
}
