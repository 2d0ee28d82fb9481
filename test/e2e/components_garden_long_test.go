//go:build long

package e2e

import (
	"time"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	operatorv1alpha1 "github.com/gardener/gardener/pkg/apis/operator/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	virtualsystem "github.com/gardener/gardener/pkg/component/garden/system/virtual"
	"github.com/gardener/gardener/pkg/component/gardener/access"
	"github.com/gardener/gardener/pkg/component/gardener/admissioncontroller"
	gardenercontrollermanager "github.com/gardener/gardener/pkg/component/gardener/controllermanager"
	gardenerdashboard "github.com/gardener/gardener/pkg/component/gardener/dashboard"
	"github.com/gardener/gardener/pkg/component/gardener/dashboard/terminal"
	"github.com/gardener/gardener/pkg/component/gardener/discoveryserver"
	gardenerscheduler "github.com/gardener/gardener/pkg/component/gardener/scheduler"
	"github.com/gardener/gardener/pkg/component/networking/istiobasicauthserver"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/blackboxexporter"
	gardenblackbox "github.com/gardener/gardener/pkg/component/observability/monitoring/blackboxexporter/garden"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/gardenermetricsexporter"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus"
	longtermprometheus "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/longterm"
	"github.com/gardener/gardener/pkg/component/observability/plutono"
	"github.com/go-logr/logr"
	monitoringv1alpha1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	gardenPriority          = v1beta1constants.PriorityClassNameGardenSystem100
	virtualGatewayNamespace = "virtual-garden-" + gatewayNamespace
)

func logLevel(r release) string { return setting(r, "info", "debug") }

// gardenComponents are those that gardener-operator deploys, where they differ from a seed's.
var gardenComponents = components{
	"admission-controller": {deployer: func(r release) component.Deployer {
		return admissioncontroller.New(r.client, r.ns, r.secrets, admissioncontroller.Values{
			Image: r.image(), LogLevel: logLevel(r), RuntimeVersion: kubernetesVersion, AuthorizerRestrictionsEnabled: true,
		})
	}},
	"blackbox-exporter": {deployer: func(r release) component.Deployer {
		params := gardenblackbox.Params{
			DashboardTarget: "https://dashboard.garden.example/healthz", DashboardCertificateIssuedByGardener: setting(r, false, true),
			KubeAPIServerTargets: []monitoringv1alpha1.Target{"https://api.garden.example/healthz"},
		}
		return blackboxexporter.New(r.client, r.secrets, r.ns, blackboxexporter.Values{
			ClusterType: component.ClusterTypeSeed, IsGardenCluster: true, Image: r.image(), VPAEnabled: true, Replicas: 1, PriorityClassName: gardenPriority,
			Config: gardenblackbox.Config(params), ScrapeConfigs: gardenblackbox.ScrapeConfig(r.ns, params),
		})
	}},
	"controller-manager": {deployer: func(r release) component.Deployer {
		return gardenercontrollermanager.New(r.client, r.ns, r.secrets, gardenercontrollermanager.Values{Image: r.image(), LogLevel: logLevel(r)})
	}},
	"dashboard": {deployer: func(r release) component.Deployer {
		return gardenerdashboard.New(r.client, r.ns, r.secrets, gardenerdashboard.Values{
			Image: r.image(), LogLevel: logLevel(r), APIServerURL: "api.garden.example", EnableTokenLogin: true,
			Ingress: gardenerdashboard.IngressValues{Enabled: true, Domains: []string{"garden.example"}, IstioIngressGatewayLabels: gatewayLabels},
		})
	}},
	"discovery-server": {deployer: func(r release) component.Deployer {
		return discoveryserver.New(r.client, r.ns, r.secrets, discoveryserver.Values{
			Image: r.image(), Domain: "discovery.garden.example", IstioIngressGatewayLabels: gatewayLabels,
			WorkloadIdentityTokenIssuer: "https://discovery.garden.example/garden/workload-identity/issuer",
		})
	}},
	"gardener-access": {constant: true, deployer: func(r release) component.Deployer {
		return access.New(r.client, r.ns, r.secrets, access.Values{ServerInCluster: "kube-apiserver", ServerOutOfCluster: "api.garden.example", IsGardenCluster: true})
	}},
	"istio-basic-auth-server": {deployer: func(r release) component.Deployer {
		return istiobasicauthserver.New(r.client, r.client, r.ns, r.secrets, istiobasicauthserver.Values{
			Image: r.image(), PriorityClassName: gardenPriority, Replicas: 1, IsGardenCluster: true,
			SigningCA: v1beta1constants.SecretNameCAVirtualGardenIstioBasicAuthServer, IstioIngressGatewayNamespace: virtualGatewayNamespace,
		})
	}},
	"metrics-exporter": {deployer: func(r release) component.Deployer {
		return gardenermetricsexporter.New(r.client, r.ns, r.secrets, gardenermetricsexporter.Values{Image: r.image()})
	}},
	"plutono": {deployer: func(r release) component.Deployer {
		return plutono.New(r.client, r.ns, r.secrets, plutono.Values{
			ClusterType: component.ClusterTypeSeed, IsGardenCluster: true, Image: r.image(), ImageDataRefresher: r.image(), Replicas: 1, VPAEnabled: true,
			PriorityClassName: gardenPriority, IngressHost: "plutono.garden.example", IstioIngressGatewayNamespace: virtualGatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
		})
	}},
	"prometheus": {deployer: func(r release) component.Deployer {
		return prometheus.New(logr.Discard(), r.client, r.ns, prometheus.Values{
			Name: "longterm", Image: r.image(), Version: r.tag(), ClusterType: component.ClusterTypeSeed, PriorityClassName: gardenPriority,
			StorageCapacity: resource.MustParse("100Gi"), Replicas: 2, RetentionSize: "80GB", RuntimeVersion: kubernetesVersion,
			CentralConfigs: prometheus.CentralConfigs{ScrapeConfigs: longtermprometheus.CentralScrapeConfigs(), PrometheusRules: longtermprometheus.CentralPrometheusRules()},
			Cortex:         &prometheus.CortexValues{Image: r.image(), CacheValidity: setting(r, time.Hour, 2*time.Hour)},
			Ingress: &prometheus.IngressValues{
				AuthSecretName: v1beta1constants.SecretNameObservabilityIngress, AuthSecretManaged: true, Host: "prometheus.garden.example", IsGardenCluster: true,
				SecretsManager: r.secrets, SigningCA: operatorv1alpha1.SecretNameCARuntime, IstioIngressGatewayNamespace: virtualGatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
			},
		})
	}},
	"scheduler": {deployer: func(r release) component.Deployer {
		return gardenerscheduler.New(r.client, r.ns, r.secrets, gardenerscheduler.Values{Image: r.image(), LogLevel: logLevel(r)})
	}},
	"terminal": {deployer: func(r release) component.Deployer {
		return terminal.New(r.client, r.ns, r.secrets, terminal.Values{Image: r.image(), RuntimeVersion: kubernetesVersion})
	}},
	"virtual-system": {deployer: func(r release) component.Deployer {
		return virtualsystem.New(r.client, r.ns, virtualsystem.Values{SeedAuthorizerEnabled: setting(r, true, false)})
	}},
}
