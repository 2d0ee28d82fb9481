package kinds

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Narrowing is a change of a CRD after which the API server strips some fields from the objects of one version.
type Narrowing struct {
	// GroupVersionKind is served before the change.
	schema.GroupVersionKind
	before, after node
}

// Narrowings compares a live CRD with its next form.
func Narrowings(live, next *unstructured.Unstructured) (narrowings []Narrowing) {
	definition, ok := DefinitionIn(live)
	if !ok {
		return nil
	}
	spec, successors := node(next.Object).at("spec"), map[string]node{}
	var storage node
	for _, version := range spec.list("versions") {
		name, _ := version["name"].(string)
		if version["served"] == true || version["storage"] == true {
			successors[name] = version
		}
		if version["storage"] == true {
			storage = version
		}
	}
	for _, version := range node(live.Object).at("spec").list("versions") {
		name, _ := version["name"].(string)
		into := []node{successors[name]}
		// Without a webhook, an object moves to a new storage version as it is.
		if version["storage"] == true && storage["name"] != name && spec.at("conversion")["strategy"] != "Webhook" {
			into = append(into, storage)
		}
		for _, successor := range into {
			n := Narrowing{definition.GroupKind().WithVersion(name), version.at("schema").at("openAPIV3Schema"), successor.at("schema").at("openAPIV3Schema")}
			if definition.Serves(name) && n.after != nil && spec["preserveUnknownFields"] != true && narrows(n.before, n.after) {
				narrowings = append(narrowings, n)
			}
		}
	}
	return narrowings
}

// Lost returns the fields of an object that are stripped, but for those that have their default. "[*]" stands for an
// index, and "*" for a key that the schema does not name.
func (n Narrowing) Lost(obj *unstructured.Unstructured) sets.Set[string] {
	lost := sets.New[string]()
	findLost(n.before, n.after, obj.Object, "", lost)
	return lost
}

// node is a part of a CRD. Converting schemas to their Go type would take several times their size.
type node map[string]any

func (n node) at(key string) node {
	child, _ := n[key].(map[string]any)
	return child
}

func (n node) list(key string) (nodes []node) {
	items, _ := n[key].([]any)
	for _, item := range items {
		child, _ := item.(map[string]any)
		nodes = append(nodes, child)
	}
	return nodes
}

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

var keepsAll = node{preserveUnknown: true}

// field returns the schema of one field of an object, and whether the API server keeps it.
func (n node) field(name string) (_ node, kept bool) {
	if declared := n.at("properties").at(name); declared != nil {
		return declared, true
	}
	return n.otherFields()
}

func (n node) otherFields() (_ node, kept bool) {
	if _, isMap := n["additionalProperties"]; isMap {
		return n.at("additionalProperties"), true
	}
	return keepsAll, n[preserveUnknown] == true
}

// items returns the schema of a list's items, which keep unknown fields if the list does.
func (n node) items() node {
	if n[preserveUnknown] == true {
		return keepsAll
	}
	return n.at("items")
}

// narrows reports whether some object could lose a field, so that none need be read if not.
func narrows(before, after node) bool {
	if before == nil || reflect.DeepEqual(after, keepsAll) {
		return false
	}
	for name := range before.at("properties") {
		if next, kept := after.field(name); !kept || narrows(before.at("properties").at(name), next) {
			return true
		}
	}
	if others, open := before.otherFields(); open {
		if next, kept := after.otherFields(); !kept || narrows(others, next) {
			return true
		}
		for name := range after.at("properties") {
			if next, _ := after.field(name); before.at("properties").at(name) == nil && narrows(others, next) {
				return true
			}
		}
	}
	return narrows(before.at("items"), after.items())
}

func findLost(before, after node, value any, path string, lost sets.Set[string]) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			findLost(before.items(), after.items(), item, path+"[*]", lost)
		}
	case map[string]any:
		for name, content := range value {
			old, stored := before.field(name)
			isResource := path == "" || after["x-kubernetes-embedded-resource"] == true
			if !stored || isResource && (name == "apiVersion" || name == "kind" || name == "metadata") {
				continue
			}
			next, kept := after.field(name)
			// A name that no schema has is the object's own text, and the object may be another tenant's.
			if before.at("properties").at(name) == nil && after.at("properties").at(name) == nil {
				name = "*"
			}
			if path != "" {
				name = path + "." + name
			}
			if kept {
				findLost(old, next, content, name, lost)
			} else if !reflect.DeepEqual(content, old["default"]) {
				lost.Insert(name)
			}
		}
	}
}
