package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"testing"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/autoscaling/vpa"
	"github.com/gardener/gardener/pkg/component/kubernetes/dashboard"
	"github.com/gardener/gardener/pkg/component/kubernetes/proxy"
	"github.com/gardener/gardener/pkg/component/networking/coredns"
	"github.com/gardener/gardener/pkg/component/networking/nginxingress"
	"github.com/gardener/gardener/pkg/component/observability/logging/vali"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/kubestatemetrics"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/metricsserver"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/nodeexporter"
	"github.com/gardener/gardener/pkg/component/observability/plutono"
	gardenletfeatures "github.com/gardener/gardener/pkg/gardenlet/features"
	"github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"github.com/go-logr/logr"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// release is what a component is deployed with.
type release struct {
	client  client.Client
	ns      string
	secrets secretsmanager.Interface
	image   string
}

var (
	kubernetesVersion = semver.MustParse("1.35.0")
	podNetworks       = []net.IPNet{{IP: net.IPv4(192, 0, 2, 0), Mask: net.CIDRMask(24, 32)}}
)

var components = map[string]func(release) component.Deployer{
	"coredns": func(r release) component.Deployer {
		return coredns.New(r.client, r.ns, coredns.Values{
			Image: r.image, ClusterDomain: "cluster.local", ClusterIPs: []net.IP{net.IPv4(127, 64, 0, 10)},
			PodNetworkCIDRs: podNetworks, IPFamilies: []gardencorev1beta1.IPFamily{gardencorev1beta1.IPFamilyIPv4},
		})
	},
	"dashboard": func(r release) component.Deployer {
		return dashboard.New(r.client, r.ns, dashboard.Values{Image: r.image, MetricsScraperImage: r.image, AuthenticationMode: "token", VPAEnabled: true})
	},
	"kube-proxy": func(r release) component.Deployer {
		return proxy.New(r.client, r.ns, proxy.Values{
			ImageAlpine: r.image, Kubeconfig: []byte("{}"), PodNetworkCIDRs: podNetworks, VPAEnabled: true,
			WorkerPools: []proxy.WorkerPool{{Name: "pool-a", KubernetesVersion: kubernetesVersion, Image: r.image}},
		})
	},
	"kube-state-metrics": func(r release) component.Deployer {
		return kubestatemetrics.New(r.client, r.ns, r.secrets, kubestatemetrics.Values{
			ClusterType: component.ClusterTypeSeed, Image: r.image, Replicas: 1, NameSuffix: kubestatemetrics.SuffixSeed,
		})
	},
	"metrics-server": func(r release) component.Deployer {
		return metricsserver.New(r.client, r.ns, r.secrets, metricsserver.Values{Image: r.image, VPAEnabled: true})
	},
	"nginx-ingress": func(r release) component.Deployer {
		return nginxingress.New(r.client, r.ns, nginxingress.Values{
			ClusterType: component.ClusterTypeShoot, TargetNamespace: "kube-system", IngressClass: "nginx",
			ImageController: r.image, ImageDefaultBackend: r.image, VPAEnabled: true,
		})
	},
	"node-exporter": func(r release) component.Deployer {
		return nodeexporter.New(r.client, r.ns, nodeexporter.Values{Image: r.image, VPAEnabled: true})
	},
	"plutono": func(r release) component.Deployer {
		return plutono.New(r.client, r.ns, r.secrets, plutono.Values{
			ClusterType: component.ClusterTypeSeed, Image: r.image, ImageDataRefresher: r.image, Replicas: 1, IngressHost: "plutono.example",
			IstioIngressGatewayNamespace: r.ns, IstioIngressGatewayLabels: map[string]string{"app": "istio"},
		})
	},
	"vali": func(r release) component.Deployer {
		return vali.New(r.client, r.ns, r.secrets, vali.Values{
			ClusterType: component.ClusterTypeSeed, ValiImage: r.image, CuratorImage: r.image, InitLargeDirImage: r.image, Replicas: 1,
		})
	},
	"vpa": func(r release) component.Deployer {
		return vpa.New(r.client, r.ns, r.secrets, vpa.Values{
			ClusterType: component.ClusterTypeSeed, SecretNameServerCA: "ca-seed", RuntimeKubernetesVersion: kubernetesVersion,
			AdmissionController: vpa.ValuesAdmissionController{Image: r.image},
			Recommender:         vpa.ValuesRecommender{Image: r.image},
			Updater:             vpa.ValuesUpdater{Image: r.image},
		})
	},
}

// Gardener's own deployers run unmodified, and the resource managers of seed and shoot prove that their payloads apply.
func TestGardenersComponentsAreNeverDenied(t *testing.T) {
	gardenletfeatures.RegisterFeatureGates()
	const vpaCRD = "autoscaling.k8s.io_verticalpodautoscalers"
	own := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddSharedShoot, (*sandbox.Sandbox).AddHealthgate)
	own.must(errors.Join(own.AddIstioCRDs(), own.Shoot.AddGardenerCRDs(vpaCRD), own.AddGardenerCRDs(vpaCRD,
		"monitoring.coreos.com_prometheusrules", "monitoring.coreos.com_scrapeconfigs", "monitoring.coreos.com_servicemonitors")))

	for _, name := range slices.Sorted(maps.Keys(components)) {
		t.Run(name, func(t *testing.T) { own.in(t).forShoot().createAndUpdate(components[name]) })
	}
	if judged := own.metric(`healthgate_reviews_total{allowed="true",dry_run="false",kind="ManagedResource"}`); judged < 2*len(components) {
		t.Errorf("the gate saw only %d requests", judged)
	}
}

func (e env) createAndUpdate(deployer func(release) component.Deployer) {
	manager, err := secretsmanager.New(e.Context(), logr.Discard(), clock.RealClock{}, e.Client, "e2e", secretsmanager.WithNamespaces(e.ns))
	e.must(err)
	for _, name := range []string{"ca-metrics-server", "ca-seed"} {
		_, err := manager.Generate(e.Context(), &secrets.CertificateSecretConfig{Name: name, CommonName: name, CertType: secrets.CACert})
		e.must(err)
	}

	var list resourcesv1alpha1.ManagedResourceList
	for _, image := range []string{"registry.example/component:1", "registry.example/component:2"} {
		// Like gardenlet, try again if a controller has just written the status.
		e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error { return deployer(release{e.Client, e.ns, manager, image}).Deploy(e.Context()) }))
		e.eventually(func() error {
			e.must(e.Client.List(e.Context(), &list, client.InNamespace(e.ns)))
			for _, mr := range list.Items {
				if c := applied(&mr); mr.Status.ObservedGeneration != mr.Generation || c.Status != gardencorev1beta1.ConditionTrue {
					return fmt.Errorf("%s is not applied: %s", mr.Name, c.Message)
				}
			}
			return nil
		})
	}
	if !slices.ContainsFunc(list.Items, func(mr resourcesv1alpha1.ManagedResource) bool {
		return mr.Annotations[v1alpha1.AnnotationRollout] != ""
	}) {
		e.Error("the new image started no rollout")
	}
	for _, event := range e.events() {
		e.Log(event.Message)
	}
}
