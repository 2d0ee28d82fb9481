package e2e

import (
	"net"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These ten run in every "make test". The long tests run them again, among all others.

var commonSeedComponents = components{
	"kube-state-metrics": {deployer: func(r release) component.Deployer {
		return kubestatemetrics.New(r.client, r.ns, r.secrets, kubestatemetrics.Values{
			ClusterType: component.ClusterTypeSeed, Image: r.image(), Replicas: 1, NameSuffix: kubestatemetrics.SuffixSeed,
			PriorityClassName: v1beta1constants.PriorityClassNameSeedSystem600,
		})
	}},
	"plutono": {deployer: func(r release) component.Deployer {
		return plutono.New(r.client, r.ns, r.secrets, plutono.Values{
			ClusterType: component.ClusterTypeSeed, Image: r.image(), ImageDataRefresher: r.image(), Replicas: 1, VPAEnabled: true,
			PriorityClassName: v1beta1constants.PriorityClassNameSeedSystem600, AuthSecretName: seedIngressSecret, IncludeIstioDashboards: setting(r, false, true),
			IngressHost: "plutono.seed.example", IstioIngressGatewayNamespace: gatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
		})
	}},
	"vali": {deployer: func(r release) component.Deployer {
		return vali.New(r.client, r.ns, r.secrets, vali.Values{
			ClusterType: component.ClusterTypeSeed, ValiImage: r.image(), CuratorImage: r.image(), InitLargeDirImage: r.image(), Replicas: 1,
			PriorityClassName: v1beta1constants.PriorityClassNameSeedSystem600,
		})
	}},
	"vpa": {deployer: func(r release) component.Deployer {
		return vpa.New(r.client, r.ns, r.secrets, vpaValues(r, component.ClusterTypeSeed, v1beta1constants.SecretNameCASeed, v1beta1constants.PriorityClassNameSeedSystem700))
	}},
}

// seedIngressSecret has the password for a seed's dashboards.
const seedIngressSecret = "seed-observability-ingress"

func vpaValues(r release, in component.ClusterType, ca, priorityClass string) vpa.Values {
	return vpa.Values{
		ClusterType: in, SecretNameServerCA: ca, RuntimeKubernetesVersion: kubernetesVersion,
		AdmissionController: vpa.ValuesAdmissionController{Image: r.image(), PriorityClassName: priorityClass},
		Recommender:         vpa.ValuesRecommender{Image: r.image(), PriorityClassName: priorityClass},
		Updater:             vpa.ValuesUpdater{Image: r.image(), PriorityClassName: priorityClass},
	}
}

var commonShootComponents = components{
	"coredns": {deployer: func(r release) component.Deployer {
		return coredns.New(r.client, r.ns, coredns.Values{
			Image: r.image(), ClusterDomain: "cluster.local", ClusterIPs: []net.IP{net.IPv4(127, 64, 0, 10)}, PodNetworkCIDRs: podNetworks, IPFamilies: ipv4,
			AutoscalingMode:                    setting(r, gardencorev1beta1.CoreDNSAutoscalingModeHorizontal, gardencorev1beta1.CoreDNSAutoscalingModeClusterProportional),
			ClusterProportionalAutoscalerImage: r.image(), SearchPathRewriteCommonSuffixes: setting(r, nil, []string{"example"}),
		})
	}},
	"dashboard": {deployer: func(r release) component.Deployer {
		return dashboard.New(r.client, r.ns, dashboard.Values{Image: r.image(), MetricsScraperImage: r.image(), AuthenticationMode: "token", VPAEnabled: true})
	}},
	"kube-proxy": {deployer: func(r release) component.Deployer {
		return proxy.New(r.client, r.ns, proxy.Values{
			ImageAlpine: r.image(), Kubeconfig: []byte("{}"), PodNetworkCIDRs: podNetworks, VPAEnabled: true,
			FeatureGates: setting(r, nil, map[string]bool{"ContextualLogging": true}),
			WorkerPools:  []proxy.WorkerPool{{Name: "pool-a", KubernetesVersion: kubernetesVersion, Image: r.image()}},
		})
	}},
	"metrics-server": {deployer: func(r release) component.Deployer {
		return metricsserver.New(r.client, r.ns, r.secrets, metricsserver.Values{Image: r.image(), VPAEnabled: true})
	}},
	"nginx-ingress": {deployer: func(r release) component.Deployer {
		return nginxingress.New(r.client, r.ns, nginxingress.Values{
			ClusterType: component.ClusterTypeShoot, TargetNamespace: metav1.NamespaceSystem, IngressClass: "nginx", ImageController: r.image(), ImageDefaultBackend: r.image(),
			PriorityClassName: v1beta1constants.PriorityClassNameShootSystem600, VPAEnabled: true, ConfigData: setting(r, nil, map[string]string{"use-gzip": "true"}),
		})
	}},
	"node-exporter": {deployer: func(r release) component.Deployer {
		return nodeexporter.New(r.client, r.ns, nodeexporter.Values{Image: r.image(), VPAEnabled: true})
	}},
}
