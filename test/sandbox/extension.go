package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// extensionName is that of the Extension, and of the ControllerRegistration that is made from it.
const extensionName = "healthgate"

// extension returns the one in manifests/, with these values in YAML in the place of its own.
func (p Programs) extension(seedValues, gardenValues []string) (*operatorv1alpha1.Extension, error) {
	manifest, err := os.ReadFile(filepath.Join(p.Root, "manifests", "extension.yaml"))
	if err != nil {
		return nil, err
	}
	var ext operatorv1alpha1.Extension
	if err := yaml.UnmarshalStrict(manifest, &ext); err != nil {
		return nil, err
	}
	var seedErr, gardenErr error
	ext.Spec.Deployment.ExtensionDeployment.Values, seedErr = mergeValues(seedValues)
	ext.Spec.Deployment.AdmissionDeployment.Values, gardenErr = mergeValues(gardenValues)
	return &ext, errors.Join(seedErr, gardenErr)
}

// mergeValues lets the later of two texts win, as Helm does.
func mergeValues(texts []string) (*apiextensionsv1.JSON, error) {
	merged := map[string]any{}
	for _, text := range texts {
		var values map[string]any
		if err := yaml.Unmarshal([]byte(text), &values); err != nil {
			return nil, err
		}
		merged = utils.MergeMaps(merged, values)
	}
	raw, err := json.Marshal(merged)
	return &apiextensionsv1.JSON{Raw: raw}, err
}

// packagedChart stands in for a registry. Whatever is pulled from it is this archive.
type packagedChart []byte

func (c packagedChart) Pull(context.Context, *gardencorev1.OCIRepository) ([]byte, error) {
	return c, nil
}

func (s *Sandbox) packageChart(ctx context.Context) (packagedChart, error) {
	dir := s.file("chart")
	if err := s.Helm(ctx, "package", s.Chart(), "--destination="+dir); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, files[0].Name()))
}
