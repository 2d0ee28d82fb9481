package main

import (
	"encoding/json"
	"fmt"
	"path"

	"sigs.k8s.io/yaml"
)

// keyPaths returns the path of every key in a YAML or JSON document, such as ".findings[].rule".
func keyPaths(document []byte) (paths []string, _ error) {
	var walk func(at string, node any)
	walk = func(at string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				paths = append(paths, at+"."+key)
				walk(at+"."+key, child)
			}
		case []any:
			for _, child := range node {
				walk(at+"[]", child)
			}
		}
	}
	var root any
	err := yaml.Unmarshal(document, &root)
	walk("", root)
	return paths, err
}

// schema is the part of a JSON schema that names things.
type schema struct {
	Ref                                        string `json:"$ref"`
	Properties, Definitions                    map[string]schema
	Items, AdditionalProperties, PropertyNames *schema
	Enum                                       []json.RawMessage
}

// UnmarshalJSON also takes true and false, which are schemas that name nothing.
func (s *schema) UnmarshalJSON(data []byte) error {
	if text := string(data); text == "true" || text == "false" {
		return nil
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(s))
}

// paths returns the path of every field, and every value of an enum.
func (s *schema) paths(at string, definitions map[string]schema) (paths []string) {
	if s == nil {
		return nil
	}
	if s.Ref != "" {
		s = new(definitions[path.Base(s.Ref)])
	}
	for _, value := range s.Enum {
		paths = append(paths, fmt.Sprintf("%s = %s", at, value))
	}
	for name, property := range s.Properties {
		paths = append(paths, at+"."+name)
		paths = append(paths, property.paths(at+"."+name, definitions)...)
	}
	for suffix, child := range map[string]*schema{"[]": s.Items, ".*": s.AdditionalProperties, ".KEY": s.PropertyNames} {
		paths = append(paths, child.paths(at+suffix, definitions)...)
	}
	return paths
}
