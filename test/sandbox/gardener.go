package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	seedmanagementv1alpha1 "github.com/gardener/gardener/pkg/apis/seedmanagement/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// AddSeedAPIs installs the CRDs of ManagedResource, Cluster and two extension resources.
func (s *Sandbox) AddSeedAPIs(context.Context) error {
	return s.AddGardenerCRDs("resources.gardener.cloud_managedresources", "extensions.gardener.cloud_clusters",
		"extensions.gardener.cloud_controlplanes", "extensions.gardener.cloud_workers")
}

// AddGardenerCRDs installs CRDs, named as GROUP_PLURAL, from those that Gardener puts into a seed.
func (s *Sandbox) AddGardenerCRDs(names ...string) error {
	var paths []string
	for _, name := range names {
		paths = append(paths, s.inModule(gardenerModule, "example", "seed-crds", "10-crd-"+name+".yaml"))
	}
	return s.installCRDs(paths...)
}

// SeedCRDFiles returns the files of all CRDs that Gardener puts into a seed.
func (p Programs) SeedCRDFiles() ([]string, error) {
	return filepath.Glob(p.inModule(gardenerModule, "example", "seed-crds", "*.yaml"))
}

// AddIstioCRDs installs those that Gardener ships for Istio.
func (s *Sandbox) AddIstioCRDs() error {
	return s.installCRDs(s.inModule(gardenerModule, "pkg", "component", "networking", "istio", "charts", "istio", "istio-crds", "crd-all.gen.yaml"))
}

const crdPatience = time.Minute

func (s *Sandbox) installCRDs(paths ...string) error {
	_, err := envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{Paths: paths, ErrorIfPathMissing: true, MaxTime: crdPatience})
	return err
}

var gardenAPIs = []schema.GroupVersion{
	{Group: "core.gardener.cloud", Version: "v1"},
	{Group: "core.gardener.cloud", Version: "v1beta1"},
	{Group: "operations.gardener.cloud", Version: "v1alpha1"},
	{Group: "security.gardener.cloud", Version: "v1alpha1"},
	{Group: "seedmanagement.gardener.cloud", Version: "v1alpha1"},
}

// landscapePlugins want projects, credentials and extensions. Without them a Shoot needs only a namespace.
const landscapePlugins = "DeletionConfirmation,ExtensionValidator,ManagedSeed,ManagedSeedShoot,ResourceReferenceManager,SeedValidator," +
	"ShootDNS,ShootManagedSeed,ShootMutator,ShootQuotaValidator,ShootResourceReservation,ShootTolerationRestriction,ShootValidator"

// AddGardenAPIs is a lean garden: gardener-apiserver without landscapePlugins, and no controller. A Shoot may have any
// namespace, version and machine, and stays as it was written. AddGarden is the real one.
func (s *Sandbox) AddGardenAPIs(ctx context.Context) error {
	return s.startGardenerAPIServer(ctx, "--disable-admission-plugins="+landscapePlugins)
}

// startGardenerAPIServer also aggregates it.
func (s *Sandbox) startGardenerAPIServer(ctx context.Context, moreFlags ...string) error {
	const name = "gardener-apiserver"
	s.say(name)
	port, portErr := FreePort()
	serving, servingErr := s.issue(name, s.ca)
	kubeconfig, kubeconfigErr := s.kubeconfigFor(name)
	if err := errors.Join(portErr, servingErr, kubeconfigErr, s.EnsureNamespace(ctx, "garden")); err != nil {
		return err
	}
	var err error
	s.gardenerAPIServer, err = s.launch(name, name, nil, append(moreFlags,
		"--etcd-servers=http://"+address(s.etcdPort), "--bind-address="+loopback, fmt.Sprint("--secure-port=", port),
		"--tls-cert-file="+serving.certFile, "--tls-private-key-file="+serving.keyFile, "--cluster-identity=sandbox",
		"--kubeconfig="+kubeconfig, "--authentication-kubeconfig="+kubeconfig, "--authorization-kubeconfig="+kubeconfig)...)
	if err != nil {
		return err
	}
	httpClient, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	if err := s.gardenerAPIServer.await(ctx, answers(httpClient, "https://"+address(port)+"/readyz")); err != nil {
		return err
	}

	errs := []error{s.exposeAsService(ctx, metav1.NamespaceSystem, name)}
	for _, gv := range gardenAPIs {
		errs = append(errs, s.Client.Create(ctx, &apiregistrationv1.APIService{
			ObjectMeta: metav1.ObjectMeta{Name: gv.Version + "." + gv.Group},
			Spec: apiregistrationv1.APIServiceSpec{
				Service: &apiregistrationv1.ServiceReference{Namespace: metav1.NamespaceSystem, Name: name, Port: new(int32(port))},
				Group:   gv.Group, Version: gv.Version, GroupPriorityMinimum: 100, VersionPriority: 100, CABundle: s.ca.certPEM,
			},
		}))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.awaitGardenAPIs(ctx)
}

// awaitGardenAPIs returns once kube-apiserver hands requests on to gardener-apiserver.
func (s *Sandbox) awaitGardenAPIs(ctx context.Context) error {
	httpClient, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	return s.gardenerAPIServer.await(ctx, func(ctx context.Context) error {
		errs := []error{s.Client.List(ctx, &gardencorev1beta1.ShootList{}), s.Client.List(ctx, &seedmanagementv1alpha1.ManagedSeedList{})}
		for _, gv := range gardenAPIs {
			errs = append(errs, answers(httpClient, s.Config.Host+"/apis/"+gv.String())(ctx))
		}
		return errors.Join(errs...)
	})
}

// exposeAsService creates a Service through which the API server reaches any port on loopback.
func (s *Sandbox) exposeAsService(ctx context.Context, namespace, name string) error {
	return s.Client.Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	})
}

const resourceManagerConfig = `
apiVersion: resourcemanager.config.gardener.cloud/v1alpha1
kind: ResourceManagerConfiguration
sourceClientConnection: {qps: 500, burst: 1000, namespaces: [%[7]s]}
targetClientConnection: {qps: 500, burst: 1000}
leaderElection: {leaderElect: false}
server:
  healthProbes: {bindAddress: %[1]s, port: %[2]d}
  metrics: {bindAddress: %[1]s, port: %[3]d}
  webhooks: {bindAddress: %[1]s, port: %[4]d, tls: {serverCertDir: %[5]q}}
controllers:
  resourceClass: %[6]s
`

// startResourceManager applies to this cluster the ManagedResources of a class in the source, from one namespace or all.
func (s *Sandbox) startResourceManager(ctx context.Context, source *Sandbox, class, namespace string) error {
	const name = "gardener-resource-manager"
	s.say(name)
	var probePort, metricsPort, webhookPort int
	kubeconfig, kubeconfigErr := s.kubeconfigFor(name)
	_, servingErr := s.issue("tls", s.ca) // It looks for tls.crt and tls.key.
	if err := errors.Join(kubeconfigErr, servingErr, freePorts(&probePort, &metricsPort, &webhookPort)); err != nil {
		return err
	}
	config := fmt.Sprintf(resourceManagerConfig, loopback, probePort, metricsPort, webhookPort, s.dir, class, namespace)
	if err := os.WriteFile(s.file(name+".yaml"), []byte(config), 0o600); err != nil {
		return err
	}
	manager, err := s.launch(name, name, []string{"KUBECONFIG=" + source.Kubeconfig, "TARGET_KUBECONFIG=" + kubeconfig}, "--config="+s.file(name+".yaml"))
	if err != nil {
		return err
	}
	s.resourceManager = manager
	s.restartResourceManager = func(ctx context.Context) error { return s.startResourceManager(ctx, source, class, namespace) }
	return manager.await(ctx, answers(http.DefaultClient, "http://"+address(probePort)+"/readyz"))
}

// StopResourceManagers ends those of the seed and the shoot.
func (s *Sandbox) StopResourceManagers() {
	for cluster := s; cluster != nil; cluster = cluster.Shoot {
		cluster.resourceManager.kill()
	}
}

// EnsureResourceManagers starts those again that StopResourceManagers has ended.
func (s *Sandbox) EnsureResourceManagers(ctx context.Context) error {
	for cluster := s; cluster != nil; cluster = cluster.Shoot {
		if cluster.resourceManager != nil && cluster.resourceManager.hasEnded() {
			if err := cluster.restartResourceManager(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
