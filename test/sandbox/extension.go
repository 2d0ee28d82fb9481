package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// extensionName is that of the Extension, and of the ControllerRegistration that is made from it.
const extensionName = "healthgate"

// extension returns one that puts the chart on every seed and into the garden, with values in YAML.
func extension(seedValues, gardenValues []string) (*operatorv1alpha1.Extension, error) {
	forSeeds, seedErr := mergeValues(seedValues)
	forGarden, gardenErr := mergeValues(gardenValues)
	chart := operatorv1alpha1.DeploymentSpec{Helm: &operatorv1alpha1.ExtensionHelm{OCIRepository: &gardencorev1.OCIRepository{Ref: new("registry.example/healthgate:0.0.0")}}}
	return &operatorv1alpha1.Extension{
		ObjectMeta: metav1.ObjectMeta{Name: extensionName},
		Spec: operatorv1alpha1.ExtensionSpec{Deployment: &operatorv1alpha1.Deployment{
			ExtensionDeployment: &operatorv1alpha1.ExtensionDeploymentSpec{
				DeploymentSpec: chart, Values: forSeeds, InjectGardenKubeconfig: new(true), Policy: new(gardencorev1beta1.ControllerDeploymentPolicyAlways),
			},
			AdmissionDeployment: &operatorv1alpha1.AdmissionDeploymentSpec{RuntimeCluster: &chart, VirtualCluster: &chart, Values: forGarden},
		}},
	}, errors.Join(seedErr, gardenErr)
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
