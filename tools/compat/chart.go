package main

import (
	"fmt"
	"io/fs"

	"sigs.k8s.io/yaml"
)

func chartValues(t tree) ([]string, error) {
	content, err := fs.ReadFile(t.files(), "manifests/chart/values.yaml")
	if err != nil {
		return nil, err
	}
	return keyPaths(content)
}

func chartSchema(t tree) ([]string, error) {
	var root schema
	err := t.decode("manifests/chart/values.schema.json", &root)
	return root.paths("", root.Definitions), err
}

func crdFields(t tree) (fields []string, _ error) {
	files, err := fs.Glob(t.files(), "manifests/chart/crds/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		var crd struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Name   string
					Served bool
					Schema struct{ OpenAPIV3Schema schema }
				}
			}
		}
		if err := t.decode(file, &crd); err != nil {
			return nil, err
		}
		for _, version := range crd.Spec.Versions {
			if version.Served {
				fields = append(fields, version.Schema.OpenAPIV3Schema.paths(crd.Spec.Names.Kind+"/"+version.Name+" ", nil)...)
			}
		}
	}
	return fields, nil
}

func (t tree) decode(file string, into any) error {
	content, err := fs.ReadFile(t.files(), file)
	if err != nil {
		return err
	}
	if err := yaml.Unmarshal(content, into); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}
