package validation

import (
	"math"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func checkSchema(r *report, path *field.Path, root *apiextensionsv1.JSONSchemaProps) {
	var internal apiextensions.JSONSchemaProps
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, &internal, nil) != nil {
		return
	}
	structural, err := schema.NewStructural(&internal)
	if err != nil {
		r.must(path, false, "uses a part of OpenAPI that Kubernetes lacks, such as $ref, or switches x-kubernetes-preserve-unknown-fields off")
		return
	}
	r.add(schema.ValidateStructural(path, structural)...)
	r.must(path.Child("nullable"), !root.Nullable, "the root cannot be null")
	checkNode(r, path, structural, false)
}

// checkNode checks what ValidateStructural does not, in a part of a schema and all below it. inMap is set below
// additionalProperties, where the API server checks no default.
func checkNode(r *report, path *field.Path, s *schema.Structural, inMap bool) {
	if s == nil {
		return
	}
	if s.Type != "" {
		oneOf(r, path.Child("type"), &s.Type, "array", "boolean", "integer", "number", "object", "string")
	}
	r.must(path.Child("uniqueItems"), s.ValueValidation == nil || !s.ValueValidation.UniqueItems, "use x-kubernetes-list-type instead")
	if !inMap {
		checkDefault(r, path.Child("default"), s)
	}
	checkTopology(r, path, s)
	for i, validation := range s.XValidations {
		r.expression(path.Child("x-kubernetes-validations").Index(i).Child("rule"), validation.Rule)
	}

	checkNode(r, path.Child("items"), s.Items, inMap)
	for name, property := range s.Properties {
		checkNode(r, path.Child("properties").Key(name), &property, inMap)
	}
	if others := s.AdditionalProperties; others != nil {
		r.must(path.Child("additionalProperties"), len(s.Properties) == 0 || others.Bool && others.Structural == nil, "does not go with properties")
		checkNode(r, path.Child("additionalProperties"), others.Structural, true)
	}
}

// checkDefault looks only at a default that is a text, a number or a boolean.
func checkDefault(r *report, path *field.Path, s *schema.Structural) {
	fits := true
	switch value := s.Default.Object.(type) {
	case string:
		fits = s.Type == "string"
		if s.ValueValidation != nil && len(s.ValueValidation.Enum) > 0 {
			r.must(path, slices.ContainsFunc(s.ValueValidation.Enum, func(entry schema.JSON) bool { return entry.Object == value }), "must be in enum")
		}
	case bool:
		fits = s.Type == "boolean"
	case int64:
		fits = s.Type == "integer" || s.Type == "number"
	case float64:
		fits = s.Type == "number" || s.Type == "integer" && value == math.Trunc(value)
	}
	// The API server is lenient with the type of a field that has a format.
	hasFormat := s.ValueValidation != nil && s.ValueValidation.Format != ""
	r.must(path, fits || s.Type == "" || s.XIntOrString || hasFormat, "must have the type of its field")
}

// checkTopology checks the extensions that tell server-side apply how to merge lists and maps.
func checkTopology(r *report, path *field.Path, s *schema.Structural) {
	listType, mapType, keys := path.Child("x-kubernetes-list-type"), path.Child("x-kubernetes-map-type"), path.Child("x-kubernetes-list-map-keys")
	oneOf(r, listType, s.XListType, "atomic", "map", "set")
	oneOf(r, mapType, s.XMapType, "atomic", "granular")
	r.must(listType, s.XListType == nil || s.Type == "array", "only an array can have one")
	r.must(mapType, s.XMapType == nil || s.Type == "object", "only an object can have one")
	if ptr.Deref(s.XListType, "") != "map" {
		r.must(keys, len(s.XListMapKeys) == 0, "they need the list type map")
		return
	}
	r.require(keys, len(s.XListMapKeys) > 0)
	for i, name := range s.XListMapKeys {
		if s.Items != nil {
			key, ok := s.Items.Properties[name]
			r.must(keys.Index(i), ok && (key.Default.Object != nil || s.Items.ValueValidation != nil && slices.Contains(s.Items.ValueValidation.Required, name)),
				"must name a field of the items that is required or has a default")
		}
	}
}
