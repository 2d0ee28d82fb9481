//go:build long

package e2e

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerkubernetes "github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/autoscaling/clusterautoscaler"
	"github.com/gardener/gardener/pkg/component/autoscaling/vpa"
	"github.com/gardener/gardener/pkg/component/clusteridentity"
	"github.com/gardener/gardener/pkg/component/gardener/access"
	"github.com/gardener/gardener/pkg/component/gardener/resourcemanager"
	"github.com/gardener/gardener/pkg/component/kubernetes/adminaccess"
	kubecontrollermanager "github.com/gardener/gardener/pkg/component/kubernetes/controllermanager"
	kubescheduler "github.com/gardener/gardener/pkg/component/kubernetes/scheduler"
	"github.com/gardener/gardener/pkg/component/networking/nodelocaldns"
	vpnshoot "github.com/gardener/gardener/pkg/component/networking/vpn/shoot"
	"github.com/gardener/gardener/pkg/component/nodemanagement/machinecontrollermanager"
	"github.com/gardener/gardener/pkg/component/nodemanagement/nodeproblemdetector"
	"github.com/gardener/gardener/pkg/component/observability/logging/eventlogger"
	"github.com/gardener/gardener/pkg/component/observability/logging/vali"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/alertmanager"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/blackboxexporter"
	clusterblackbox "github.com/gardener/gardener/pkg/component/observability/monitoring/blackboxexporter/shoot/cluster"
	controlplaneblackbox "github.com/gardener/gardener/pkg/component/observability/monitoring/blackboxexporter/shoot/controlplane"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/kubestatemetrics"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus"
	shootprometheus "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/shoot"
	"github.com/gardener/gardener/pkg/component/observability/opentelemetry/collector"
	"github.com/gardener/gardener/pkg/component/observability/plutono"
	shootnamespaces "github.com/gardener/gardener/pkg/component/shoot/namespaces"
	shootsystem "github.com/gardener/gardener/pkg/component/shoot/system"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/test/fixture"
)

var workerPools = fixture.Shoot("garden-demo", "a").Spec.Provider.Workers

// shootComponents are those that gardenlet deploys into a shoot.
var shootComponents = components{
	"admin-access": {constant: true, deployer: func(r release) component.Deployer { return adminaccess.New(r.client, r.ns) }},
	"blackbox-exporter": {deployer: func(r release) component.Deployer {
		return blackboxexporter.New(r.client, r.secrets, r.ns, blackboxexporter.Values{
			ClusterType: component.ClusterTypeShoot, Image: r.image(), VPAEnabled: true, Replicas: 1, PriorityClassName: "system-cluster-critical",
			Config: clusterblackbox.Config(), ScrapeConfigs: clusterblackbox.ScrapeConfig(r.ns),
		})
	}},
	"cluster-identity": {constant: true, deployer: func(r release) component.Deployer { return clusteridentity.NewForShoot(r.client, r.ns, "shoot-1") }},
	"gardener-access": {constant: true, deployer: func(r release) component.Deployer {
		return access.New(r.client, r.ns, r.secrets, access.Values{ServerInCluster: "kube-apiserver", ServerOutOfCluster: "api.shoot.example"})
	}},
	"namespaces": {deployer: func(r release) component.Deployer {
		return shootnamespaces.New(r.client, r.ns, []gardencorev1beta1.Worker{{Name: "pool-a", Maximum: 2, Zones: setting(r, []string{"a"}, []string{"a", "b"})}})
	}},
	"node-local-dns": {deployer: func(r release) component.Deployer {
		return nodelocaldns.New(r.client, r.ns, nodelocaldns.Values{
			Image: r.image(), AlpineImage: r.image(), CorednsConfigAdapterImage: r.image(), VPAEnabled: true, IPFamilies: ipv4,
			Config:     &gardencorev1beta1.NodeLocalDNS{Enabled: true, ForceTCPToUpstreamDNS: new(setting(r, true, false))},
			ClusterDNS: []string{"__PILLAR__CLUSTER__DNS__"}, DNSServers: []string{"127.64.0.10"}, Workers: workerPools, WorkerPoolNames: []string{"pool-a", "pool-b"},
		})
	}},
	"node-problem-detector": {deployer: func(r release) component.Deployer {
		return nodeproblemdetector.New(r.client, r.ns, nodeproblemdetector.Values{Image: r.image(), VPAEnabled: true, KubernetesVersion: kubernetesVersion})
	}},
	"system": {deployer: func(r release) component.Deployer {
		values := shootSystemValues()
		values.Extensions = setting(r, []string{"dns"}, []string{"cert", "dns"})
		return shootsystem.New(r.client, r.ns, values)
	}},
	// The update replaces its Deployment with a StatefulSet.
	"vpn": {deployer: func(r release) component.Deployer {
		return vpnshoot.New(r.client, r.ns, r.secrets, vpnshoot.Values{
			Image: r.image(), VPAEnabled: true, SeedPodNetwork: "198.51.100.0/24",
			ReversedVPN:             vpnshoot.ReversedVPNValues{Header: "outbound|1194||vpn-seed-server", Endpoint: "api.shoot.example", IPFamilies: ipv4},
			Network:                 vpnshoot.NetworkValues{PodCIDRs: podNetworks, ServiceCIDRs: serviceNetworks},
			HighAvailabilityEnabled: setting(r, false, true), HighAvailabilityNumberOfSeedServers: 2, HighAvailabilityNumberOfShootClients: 2,
		})
	}},
}

const controlPlanePriority = v1beta1constants.PriorityClassNameShootControlPlane100

// controlPlaneComponents run in a shoot's namespace. Most of them have a ManagedResource only for their rights in the shoot.
var controlPlaneComponents = components{
	"alertmanager": {deployer: func(r release) component.Deployer {
		return alertmanager.New(logr.Discard(), r.client, r.ns, alertmanager.Values{
			Name: "shoot", Image: r.image(), Version: r.tag(), ClusterType: component.ClusterTypeShoot, PriorityClassName: controlPlanePriority,
			StorageCapacity: resource.MustParse("1Gi"), Replicas: 1, RuntimeVersion: kubernetesVersion,
			ExternalExposure: &alertmanager.ExposureValues{
				AuthSecretName: v1beta1constants.SecretNameObservabilityIngressUsers, AuthSecretManaged: true, Host: "alertmanager.shoot.example",
				SecretsManager: r.secrets, SigningCA: v1beta1constants.SecretNameCACluster, IstioIngressGatewayNamespace: gatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
			},
		})
	}},
	"blackbox-exporter-control-plane": {deployer: func(r release) component.Deployer {
		return blackboxexporter.New(r.client, r.secrets, r.ns, blackboxexporter.Values{
			ClusterType: component.ClusterTypeSeed, Image: r.image(), VPAEnabled: true, Replicas: 1, PriorityClassName: controlPlanePriority,
			Config: controlplaneblackbox.Config(), ScrapeConfigs: controlplaneblackbox.ScrapeConfig(r.ns, "https://api.shoot.example/healthz"),
		})
	}},
	"cluster-autoscaler": {constant: true, deployer: func(r release) component.Deployer {
		autoscaler := clusterautoscaler.New(r.client, r.ns, r.secrets, r.image(), 1, nil, workerPools, kubernetesVersion, kubernetesVersion)
		autoscaler.SetNamespaceUID("namespace-1")
		return autoscaler
	}},
	"event-logger": {constant: true, deployer: func(r release) component.Deployer {
		logger, _ := eventlogger.New(r.client, r.ns, r.secrets, eventlogger.Values{Image: r.image(), Replicas: 1}) // It fails only on an empty argument.
		return logger
	}},
	"kube-controller-manager": {constant: true, deployer: func(r release) component.Deployer {
		return kubecontrollermanager.New(logr.Discard(), seedClientSet{client: r.client}, r.ns, r.secrets, kubecontrollermanager.Values{
			Image: r.image(), Replicas: 1, RuntimeVersion: kubernetesVersion, TargetVersion: kubernetesVersion, PriorityClassName: controlPlanePriority,
			Config: &gardencorev1beta1.KubeControllerManagerConfig{}, PodNetworks: podNetworks, ServiceNetworks: serviceNetworks,
		})
	}},
	"kube-scheduler": {constant: true, deployer: func(r release) component.Deployer {
		return kubescheduler.New(r.client, r.ns, r.secrets, r.image(), 1, nil)
	}},
	"kube-state-metrics": {deployer: func(r release) component.Deployer {
		return kubestatemetrics.New(r.client, r.ns, r.secrets, kubestatemetrics.Values{
			ClusterType: component.ClusterTypeShoot, Image: r.image(), Replicas: 1, PriorityClassName: controlPlanePriority,
		})
	}},
	"machine-controller-manager": {constant: true, deployer: func(r release) component.Deployer {
		return machinecontrollermanager.New(r.client, r.ns, r.secrets, machinecontrollermanager.Values{Image: r.image(), Replicas: 1})
	}},
	"opentelemetry-collector": {deployer: func(r release) component.Deployer {
		return collector.New(r.client, r.ns, r.secrets, collector.Values{
			ClusterType: component.ClusterTypeShoot, Image: r.image(), KubeRBACProxyImage: r.image(), LokiEndpoint: "http://logging:3100/vali/api/v1/push", Replicas: 1,
			WithRBACProxy: true, ShootNodeLoggingEnabled: true, SecretNameServerCA: v1beta1constants.SecretNameCACluster, PriorityClassName: controlPlanePriority,
			IngressHost: "otel.shoot.example", ValiHost: "vali.shoot.example", IstioIngressGatewayNamespace: gatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
		})
	}},
	"plutono": {deployer: func(r release) component.Deployer {
		return plutono.New(r.client, r.ns, r.secrets, plutono.Values{
			ClusterType: component.ClusterTypeShoot, Image: r.image(), ImageDataRefresher: r.image(), Replicas: 1, VPAEnabled: true,
			PriorityClassName: controlPlanePriority, VPNHighAvailabilityEnabled: setting(r, false, true),
			IngressHost: "plutono.shoot.example", IstioIngressGatewayNamespace: gatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
		})
	}},
	"prometheus": {deployer: func(r release) component.Deployer {
		return prometheus.New(logr.Discard(), r.client, r.ns, prometheus.Values{
			Name: "shoot", Image: r.image(), Version: r.tag(), ClusterType: component.ClusterTypeShoot, PriorityClassName: controlPlanePriority,
			StorageCapacity: resource.MustParse("20Gi"), Replicas: 1, RetentionSize: "15GB", RuntimeVersion: kubernetesVersion, RestrictToNamespace: true,
			TargetCluster: &prometheus.TargetClusterValues{ServiceAccountName: shootprometheus.ServiceAccountName, ScrapesMetrics: true},
			Alerting:      &prometheus.AlertingValues{Alertmanagers: []*prometheus.Alertmanager{{Name: "alertmanager-shoot"}}},
			CentralConfigs: prometheus.CentralConfigs{
				ScrapeConfigs:   shootprometheus.CentralScrapeConfigs(r.ns, "ca-bundle", false, true),
				ServiceMonitors: shootprometheus.CentralServiceMonitors(true), PrometheusRules: shootprometheus.CentralPrometheusRules(false, true),
			},
		})
	}},
	"resource-manager": {deployer: func(r release) component.Deployer {
		return resourcemanager.New(r.client, r.ns, r.secrets, resourcemanager.Values{
			ResponsibilityMode: resourcemanager.ForShootOrVirtualGarden, Image: r.image(), Replicas: new(int32(2)), WatchedNamespace: &r.ns,
			SecretNameServerCA: v1beta1constants.SecretNameCACluster, RuntimeKubernetesVersion: kubernetesVersion, PriorityClassName: controlPlanePriority,
			TargetNamespaces: []string{metav1.NamespaceSystem}, HighAvailabilityConfigWebhookEnabled: true, SystemComponentsConfigWebhookEnabled: true,
			KubernetesServiceHost: new("api.shoot.example"), PodTopologySpreadConstraintsEnabled: setting(r, false, true),
		})
	}},
	"vali": {deployer: func(r release) component.Deployer {
		return vali.New(r.client, r.ns, r.secrets, vali.Values{
			ClusterType: component.ClusterTypeShoot, ValiImage: r.image(), CuratorImage: r.image(), InitLargeDirImage: r.image(), TelegrafImage: r.image(),
			KubeRBACProxyImage: r.image(), WithRBACProxy: true, ShootNodeLoggingEnabled: true, Replicas: 1, PriorityClassName: controlPlanePriority,
			IngressHost: "vali.shoot.example", IstioIngressGatewayNamespace: gatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
		})
	}},
	"vpa": {constant: true, deployer: func(r release) component.Deployer {
		return vpa.New(r.client, r.ns, r.secrets, vpaValues(r, component.ClusterTypeShoot, v1beta1constants.SecretNameCACluster, controlPlanePriority))
	}},
}

// seedClientSet has the one method that kube-controller-manager's deployer calls.
type seedClientSet struct {
	gardenerkubernetes.Interface
	client client.Client
}

func (s seedClientSet) Client() client.Client { return s.client }
