package kinds

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Definition is what a CRD says about its kind, less the schemas.
type Definition struct {
	Group    string                        `json:"group"`
	Names    definedNames                  `json:"names"`
	Scope    apiextensionsv1.ResourceScope `json:"scope"`
	Versions []definedVersion              `json:"versions"`
}

type definedNames struct {
	Kind string `json:"kind"`
}

type definedVersion struct {
	Name   string `json:"name"`
	Served bool   `json:"served"`
}

// DefinitionIn reads obj if it is a well-formed CRD.
func DefinitionIn(obj *unstructured.Unstructured) (Definition, bool) {
	var crd struct {
		Spec Definition `json:"spec"`
	}
	ok := obj.GroupVersionKind().GroupKind() == CustomResourceDefinition &&
		runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &crd) == nil
	return crd.Spec, ok
}

// GroupKind returns the kind that is defined.
func (d Definition) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.Group, Kind: d.Names.Kind}
}

// Serves reports whether the kind is served in that version.
func (d Definition) Serves(version string) bool {
	return slices.Contains(d.Versions, definedVersion{Name: version, Served: true})
}

// Has reports whether the version is defined, served or not.
func (d Definition) Has(version string) bool {
	return slices.ContainsFunc(d.Versions, func(v definedVersion) bool { return v.Name == version })
}

// IsClusterScoped reports whether the kind's objects have no namespace.
func (d Definition) IsClusterScoped() bool { return d.Scope == apiextensionsv1.ClusterScoped }
