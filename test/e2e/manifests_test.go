package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/gardener/operator"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/test/sandbox"
)

func (e env) shippedManifest(name string) string {
	return string(e.read(programs.Root, "manifests", name))
}

func (e env) decodeExtension(text string) *operatorv1alpha1.Extension {
	e.Helper()
	var extension operatorv1alpha1.Extension
	e.must(yaml.UnmarshalStrict([]byte(text), &extension))
	return &extension
}

func (e env) goOutput(dir string, args ...string) string {
	e.Helper()
	cmd := exec.CommandContext(e.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	output, err := cmd.Output()
	e.must(err)
	return string(output)
}

// validateExtensions returns, for each text, the list of errors from the validation in Gardener's source folder.
func (e env) validateExtensions(gardener string, texts ...string) []string {
	e.Helper()
	program := filepath.Join(e.Root, "test", "e2e", "testdata", "validate-extension")
	overlay := fmt.Sprintf(`{"Replace":{%q:%q}}`, filepath.Join(program, "validation", "extension.go"),
		filepath.Join(gardener, "pkg", "api", "operator", "v1alpha1", "validation", "extension.go"))
	args := []string{"run", "-overlay=" + e.tempFile(overlay), "."}
	for _, text := range texts {
		args = append(args, e.tempFile(text))
	}
	return strings.Split(e.goOutput(program, args...), "\n")
}

func TestGardenerAcceptsTheExtensionAndTheControllerRegistration(t *testing.T) {
	e := withAPIsOnly.takeTurn(t).at(sandbox.HealthgateNamespace)
	extension, registration := e.shippedManifest("extension.yaml"), e.shippedManifest("controller-registration.yaml")
	gardener := strings.TrimSpace(e.goOutput(filepath.Join(e.Root, "test"), "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener"))
	crd := filepath.Join(gardener, "example", "operator", "10-crd-operator.gardener.cloud_extensions.yaml")
	e.kubectl(0, "", "create", "-f", crd)
	defer e.kubectl(0, "", "delete", "-f", crd)
	e.kubectl(0, "", "wait", "--for=condition=Established", "-f", crd)
	create := func(wantExitCode int, text string) string {
		return e.kubectl(wantExitCode, text, "create", "--dry-run=server", "--validate=strict", "-f", "-")
	}

	// The operator's CRD and its webhook's validation.
	create(0, extension)
	e.expectText(create(1, strings.Replace(extension, "virtualCluster:", "virtual:", 1)), `unknown field "spec.deployment.admission.virtual"`)
	untagged := strings.NewReplacer("ref:", "repository:")
	if found := e.validateExtensions(gardener, extension, untagged.Replace(extension)); found[0] != "[]" || !strings.Contains(found[1], "ociRepository") {
		t.Errorf("want no error for the Extension, and one for a chart without a tag, got %q", found)
	}

	// gardener-apiserver.
	create(0, registration)
	e.expectText(create(1, strings.Replace(registration, "policy: Always", "policy: Ever", 1)), "spec.deployment.policy")
	e.expectText(create(1, untagged.Replace(registration)), "ociRepository")

	// Both files do the same for seeds, and name the chart that is built from this tree.
	var deployed gardencorev1.ControllerDeployment
	var registered gardencorev1beta1.ControllerRegistration
	first, second, _ := strings.Cut(registration, "\n---\n")
	e.must(yaml.Unmarshal([]byte(first), &deployed))
	e.must(yaml.Unmarshal([]byte(second), &registered))
	wantRegistration, wantDeployment := operator.ControllerRegistrationForExtension(e.decodeExtension(extension))
	if diff := cmp.Diff(wantDeployment.Helm, deployed.Helm) + cmp.Diff(wantDeployment.InjectGardenKubeconfig, deployed.InjectGardenKubeconfig) +
		cmp.Diff(wantRegistration.Spec.Deployment, registered.Spec.Deployment) + cmp.Diff(wantRegistration.Annotations, registered.Annotations); diff != "" {
		t.Error(diff)
	}
	var chart struct{ Name, Version string }
	e.must(yaml.Unmarshal(e.read(e.Chart(), "Chart.yaml"), &chart))
	e.expectText(deployed.Helm.OCIRepository.GetURL(), "/"+chart.Name+":"+chart.Version)
	for _, values := range [][]byte{deployed.Helm.Values.Raw, e.decodeExtension(extension).Spec.Deployment.AdmissionDeployment.Values.Raw} {
		e.must(e.Helm(t.Context(), "template", e.Chart(), "--values", e.tempFile(string(values))))
	}
}
