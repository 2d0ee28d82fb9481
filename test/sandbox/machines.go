//go:build long

package sandbox

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// The parts in this file run the platforms' real controllers on top of AddMachineAPIs. The sandbox is their management
// cluster and their workload cluster at once. Their programs are in the module test/sandbox/machines, and are built
// when they are first needed.

func (s *Sandbox) machinesModule() string {
	return filepath.Join(s.Root, "test", "sandbox", "machines")
}

func (s *Sandbox) buildAndLaunch(ctx context.Context, pkg string, args ...string) error {
	name := path.Base(pkg)
	if err := compile(ctx, os.Stdout, s.machinesModule(), "-ldflags", "-s -w", "-o", s.Path(name), pkg); err != nil {
		return err
	}
	_, err := s.launch(name, name, []string{"KUBECONFIG=" + s.Kubeconfig}, args...)
	return err
}

// StartMachineControllerManager starts both of its programs for one namespace, with a health timeout of a second.
func (s *Sandbox) StartMachineControllerManager(ctx context.Context, namespace string) error {
	var managerPort, controllerPort int
	if err := freePorts(&managerPort, &controllerPort); err != nil {
		return err
	}
	if err := s.AddGardenerCRDs("machine.sapcloud.io_machineclasses"); err != nil {
		return err
	}
	flags := func(port int, more ...string) []string {
		return append(more, "--control-kubeconfig="+s.Kubeconfig, "--target-kubeconfig="+s.Kubeconfig, "--namespace="+namespace,
			"--leader-elect=false", "--address="+loopback, fmt.Sprint("--port=", port), "--v=2")
	}
	if _, err := s.launch("machine-controller-manager", "machine-controller-manager", nil, flags(managerPort)...); err != nil {
		return err
	}
	return s.buildAndLaunch(ctx, "./machine-controller", flags(controllerPort, "--machine-health-timeout=1s")...)
}

// AddOpenShiftHealthChecks starts OpenShift's MachineHealthCheck controller, with the check that OpenShift installs.
func (s *Sandbox) AddOpenShiftHealthChecks(ctx context.Context) error {
	const module = "github.com/openshift/machine-api-operator"
	if err := s.buildAndLaunch(ctx, module+"/cmd/machine-healthcheck", "--metrics-bind-address=0", "--health-addr=0"); err != nil {
		return err
	}
	dir, err := goCommand(ctx, s.machinesModule(), "list", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		return err
	}
	output, code, err := s.Kubectl(ctx, "", "create", "-f", filepath.Join(dir, "install", "0000_30_machine-api-operator_13_machinehealthcheck.yaml"))
	if code != 0 {
		return fmt.Errorf("installing OpenShift's MachineHealthCheck: %s", output)
	}
	return err
}

// AddClusterAPIControllers starts the reconcilers of Cluster API's core and of its kubeadm control plane, without their
// webhooks. No controller runs for KubeadmConfigs, or for the kinds SandboxCluster and SandboxMachine.
func (s *Sandbox) AddClusterAPIControllers(ctx context.Context) error {
	crds, err := s.clusterAPICRDs("v1beta2", "core/config/crd/bases", "bootstrap/kubeadm/config/crd/bases", "controlplane/kubeadm/config/crd/bases")
	if err != nil {
		return err
	}
	for _, kind := range []string{"SandboxCluster", "SandboxClusterTemplate", "SandboxMachine", "SandboxMachineTemplate"} {
		crds = append(crds, infrastructureCRD(kind))
	}
	for _, crd := range crds {
		// This says which version of a provider's kind keeps to which version of Cluster API's contract.
		metav1.SetMetaDataLabel(&crd.ObjectMeta, "cluster.x-k8s.io/v1beta2", crd.Spec.Versions[0].Name)
	}
	if _, err := envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: crdPatience}); err != nil {
		return err
	}
	return s.buildAndLaunch(ctx, "./cluster-api")
}

func infrastructureCRD(kind string) *apiextensionsv1.CustomResourceDefinition {
	const group = "infrastructure.cluster.x-k8s.io"
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1beta2", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
}
