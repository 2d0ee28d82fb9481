package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// AddMachineAPIs installs the CRDs with which OpenShift, Cluster API and Gardener manage machines. Their controllers
// do not run.
func (s *Sandbox) AddMachineAPIs(ctx context.Context) error {
	const manifests = "zz_generated.crd-manifests"
	s.values = append(s.values, "managedRemediation: true")
	return errors.Join(
		s.EnsureNamespace(ctx, "openshift-machine-api"),
		s.installCRDs(
			s.inModule(openShiftModule, "config/v1", manifests, "0000_00_cluster-version-operator_01_clusterversions-Default.crd.yaml"),
			s.inModule(openShiftModule, "machine/v1beta1", manifests, "0000_10_machine-api_01_machinehealthchecks.crd.yaml"),
			s.inModule(openShiftModule, "machine/v1beta1", manifests, "0000_10_machine-api_01_machines-Default.crd.yaml"),
			s.inModule(openShiftModule, "machineconfiguration/v1", manifests, "0000_80_machine-config_01_machineconfigpools-SelfManagedHA.crd.yaml"),
		),
		s.AddClusterAPI("v1beta2"),
		s.AddGardenerCRDs("machine.sapcloud.io_machinedeployments", "machine.sapcloud.io_machinesets", "machine.sapcloud.io_machines",
			"monitoring.coreos.com_prometheusrules"),
	)
}

// AddClusterAPI installs its CRDs in one version alone, since no webhook runs that would convert between them.
func (s *Sandbox) AddClusterAPI(version string) error {
	paths := []string{"controlplane/kubeadm/config/crd/bases/controlplane.cluster.x-k8s.io_kubeadmcontrolplanes.yaml"}
	for _, resource := range []string{"clusters", "machinedeployments", "machinehealthchecks", "machines"} {
		paths = append(paths, "core/config/crd/bases/cluster.x-k8s.io_"+resource+".yaml")
	}
	crds, err := s.clusterAPICRDs(version, paths...)
	if err == nil {
		_, err = envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: crdPatience})
	}
	return err
}

// clusterAPICRDs reads files or folders of Cluster API's module, and keeps one version of each CRD.
func (s *Sandbox) clusterAPICRDs(version string, paths ...string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	options := envtest.CRDInstallOptions{ErrorIfPathMissing: true}
	for _, path := range paths {
		options.Paths = append(options.Paths, s.inModule(clusterAPIModule, path))
	}
	if err := envtest.ReadCRDFiles(&options); err != nil {
		return nil, err
	}
	for _, crd := range options.CRDs {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name != version })
		crd.Spec.Versions[0].Storage = true
	}
	return options.CRDs, nil
}

// AddCertManagerAPIs installs cert-manager's CRDs. Its controllers do not run.
func (s *Sandbox) AddCertManagerAPIs(context.Context) error {
	return s.installCRDs(s.inModule(certManagerModule, "deploy", "crds"))
}

// CertManagerChart returns the folder of the chart in cert-manager's module.
func (p Programs) CertManagerChart() string {
	return p.inModule(certManagerModule, "deploy", "charts", "cert-manager")
}

// The modules that own the CRDs.
const (
	certManagerModule = "github.com/cert-manager/cert-manager"
	gardenerModule    = "github.com/gardener/gardener"
	openShiftModule   = "github.com/openshift/api"
	clusterAPIModule  = "sigs.k8s.io/cluster-api"
)

func (p Programs) inModule(module string, path ...string) string {
	return filepath.Join(p.modules[module], filepath.Join(path...))
}
