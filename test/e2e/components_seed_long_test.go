//go:build long

package e2e

import (
	fluentbitv1alpha2 "github.com/fluent/fluent-operator/v3/apis/fluentbit/v1alpha2"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/autoscaling/clusterautoscaler"
	"github.com/gardener/gardener/pkg/component/autoscaling/pvcautoscaler"
	"github.com/gardener/gardener/pkg/component/clusteridentity"
	"github.com/gardener/gardener/pkg/component/networking/istiobasicauthserver"
	"github.com/gardener/gardener/pkg/component/networking/nginxingress"
	"github.com/gardener/gardener/pkg/component/observability/logging/fluentbit"
	"github.com/gardener/gardener/pkg/component/observability/logging/fluentcustomresources"
	"github.com/gardener/gardener/pkg/component/observability/logging/fluentoperator"
	victoriaoperator "github.com/gardener/gardener/pkg/component/observability/logging/victoria/operator"
	"github.com/gardener/gardener/pkg/component/observability/logging/victorialogs"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/alertmanager"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/perses"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/persesoperator"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus"
	cacheprometheus "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/cache"
	"github.com/gardener/gardener/pkg/component/observability/monitoring/prometheusoperator"
	"github.com/gardener/gardener/pkg/component/observability/opentelemetry/collector"
	oteloperator "github.com/gardener/gardener/pkg/component/observability/opentelemetry/operator"
	seedsystem "github.com/gardener/gardener/pkg/component/seed/system"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const seedPriority = v1beta1constants.PriorityClassNameSeedSystem600

// seedComponents are those that gardenlet deploys for a Seed.
var seedComponents = components{
	"alertmanager": {deployer: func(r release) component.Deployer {
		return alertmanager.New(logr.Discard(), r.client, r.ns, alertmanager.Values{
			Name: "seed", Image: r.image(), Version: r.tag(), ClusterType: component.ClusterTypeSeed, PriorityClassName: seedPriority,
			StorageCapacity: resource.MustParse("1Gi"), Replicas: 1, RuntimeVersion: kubernetesVersion,
			AlertingSMTPSecret: &corev1.Secret{Data: map[string][]byte{
				"to": []byte("ops@seed.example"), "from": []byte("alerts@seed.example"), "smarthost": []byte("mail.example:25"), "auth_password": []byte(r.tag()),
			}},
		})
	}},
	"cluster-autoscaler": {constant: true, deployer: func(r release) component.Deployer { return clusterautoscaler.NewBootstrapper(r.client, r.ns) }},
	"cluster-identity":   {constant: true, deployer: func(r release) component.Deployer { return clusteridentity.NewForSeed(r.client, r.ns, "seed-1") }},
	"fluent-bit": {deployer: func(r release) component.Deployer {
		return fluentbit.New(r.client, r.ns, fluentbit.Values{Image: r.image(), InitContainerImage: r.image(), PriorityClassName: seedPriority})
	}},
	"fluent-custom-resources": {deployer: func(r release) component.Deployer {
		labels := map[string]string{v1beta1constants.LabelKeyCustomLoggingResource: v1beta1constants.LabelValueCustomLoggingResource}
		output := setting(r, fluentcustomresources.GetStaticClusterOutput, fluentcustomresources.GetDynamicClusterOutput)(labels)
		return fluentcustomresources.New(r.client, r.ns, fluentcustomresources.Values{Outputs: []*fluentbitv1alpha2.ClusterOutput{output}})
	}},
	"fluent-operator": {deployer: func(r release) component.Deployer {
		return fluentoperator.NewFluentOperator(r.client, r.ns, fluentoperator.Values{Image: r.image(), PriorityClassName: seedPriority})
	}},
	"istio-basic-auth-server": {deployer: func(r release) component.Deployer {
		return istiobasicauthserver.New(r.client, r.client, r.ns, r.secrets, istiobasicauthserver.Values{
			Image: r.image(), PriorityClassName: seedPriority, Replicas: 1, SigningCA: v1beta1constants.SecretNameCAIstioBasicAuthServer,
			IstioIngressGatewayNamespace: gatewayNamespace,
		})
	}},
	"nginx-ingress": {deployer: func(r release) component.Deployer {
		return nginxingress.New(r.client, r.ns, nginxingress.Values{
			ClusterType: component.ClusterTypeSeed, TargetNamespace: r.ns, IngressClass: v1beta1constants.SeedNginxIngressClass, VPAEnabled: true,
			ImageController: r.image(), ImageDefaultBackend: r.image(), PriorityClassName: seedPriority, ConfigData: setting(r, nil, map[string]string{"use-gzip": "true"}),
			Domains: []string{"*.seed.example"}, IstioIngressGatewayNamespace: gatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
		})
	}},
	"opentelemetry-collector": {deployer: func(r release) component.Deployer {
		return collector.New(r.client, r.ns, r.secrets, collector.Values{
			ClusterType: component.ClusterTypeSeed, Image: r.image(), KubeRBACProxyImage: r.image(), LokiEndpoint: "http://logging:3100/vali/api/v1/push", Replicas: 1,
			SecretNameServerCA: v1beta1constants.SecretNameCASeed, PriorityClassName: seedPriority, VictoriaLogsBackend: setting(r, false, true),
		})
	}},
	"opentelemetry-operator": {deployer: func(r release) component.Deployer {
		return oteloperator.NewOpenTelemetryOperator(r.client, r.ns, oteloperator.Values{Image: r.image(), PriorityClassName: seedPriority})
	}},
	"perses": {deployer: func(r release) component.Deployer {
		return perses.New(r.client, r.ns, perses.Values{
			ClusterType: component.ClusterTypeSeed, Image: r.image(), Replicas: 1, VPAEnabled: true, IncludeIstioDashboards: true, VictoriaLogsEnabled: setting(r, false, true),
			ExternalExposure: &perses.ExposureValues{
				AuthSecretName: seedIngressSecret, Host: "perses.seed.example", SecretsManager: r.secrets, SigningCA: v1beta1constants.SecretNameCASeed,
				IstioIngressGatewayNamespace: gatewayNamespace, IstioIngressGatewayLabels: gatewayLabels,
			},
		})
	}},
	"perses-operator": {deployer: func(r release) component.Deployer {
		return persesoperator.New(r.client, r.ns, persesoperator.Values{Image: r.image(), PriorityClassName: seedPriority})
	}},
	"prometheus": {deployer: func(r release) component.Deployer {
		return prometheus.New(logr.Discard(), r.client, r.ns, prometheus.Values{
			Name: "cache", Image: r.image(), Version: r.tag(), ClusterType: component.ClusterTypeSeed, PriorityClassName: seedPriority,
			StorageCapacity: resource.MustParse("10Gi"), Replicas: 1, RetentionSize: "5GB", RuntimeVersion: kubernetesVersion,
			CentralConfigs: prometheus.CentralConfigs{
				AdditionalScrapeConfigs: cacheprometheus.AdditionalScrapeConfigs(), ScrapeConfigs: cacheprometheus.CentralScrapeConfigs(),
				ServiceMonitors: cacheprometheus.CentralServiceMonitors(false), PrometheusRules: cacheprometheus.CentralPrometheusRules(),
			},
		})
	}},
	"prometheus-operator": {deployer: func(r release) component.Deployer {
		return prometheusoperator.New(r.client, r.ns, prometheusoperator.Values{Image: r.image(), ImageConfigReloader: r.image(), PriorityClassName: seedPriority})
	}},
	"pvc-autoscaler": {deployer: func(r release) component.Deployer {
		return pvcautoscaler.NewPVCAutoscaler(r.client, r.ns, pvcautoscaler.Values{Image: r.image(), PriorityClassName: seedPriority})
	}},
	"system": {deployer: func(r release) component.Deployer {
		return seedsystem.New(r.client, r.ns, seedsystem.Values{ManagePriorityClasses: true, ReserveExcessCapacity: seedsystem.ReserveExcessCapacityValues{
			Enabled: true, Image: r.image(), Replicas: 2,
			Configs: []gardencorev1beta1.SeedSettingExcessCapacityReservationConfig{{Resources: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}}},
		}})
	}},
	"victoria-logs": {deployer: func(r release) component.Deployer {
		return victorialogs.New(r.client, r.ns, r.secrets, victorialogs.Values{
			ClusterType: component.ClusterTypeSeed, ImageRepository: r.repository(), ImageTag: r.tag(), Replicas: 1, PriorityClassName: seedPriority,
			SecretNameServerCA: v1beta1constants.SecretNameCASeed, PVCAutoscaling: victorialogs.PVCAutoscalingConfig{Enabled: true, MaxCapacity: resource.MustParse("200Gi")},
		})
	}},
	"victoria-operator": {deployer: func(r release) component.Deployer {
		return victoriaoperator.New(r.client, r.ns, victoriaoperator.Values{Image: r.image(), PriorityClassName: seedPriority})
	}},
}
