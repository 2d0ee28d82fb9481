package health

import "k8s.io/apimachinery/pkg/runtime/schema"

// withCustomResources adds the custom resources that are judged by their own API definitions, in any version.
func withCustomResources(assessors map[schema.GroupKind]Assessor) map[schema.GroupKind]Assessor {
	add := func(assess Assessor, group string, kinds ...string) {
		for _, kind := range kinds {
			assessors[schema.GroupKind{Group: group, Kind: kind}] = assess
		}
	}

	add(timed(prometheus), "monitoring.coreos.com", "Alertmanager", "Prometheus", "PrometheusAgent", "ThanosRuler")
	add(typed(verticalPodAutoscaler), "autoscaling.k8s.io", "VerticalPodAutoscaler")
	add(timed(etcd), "druid.gardener.cloud", "Etcd")
	add(typed(etcdCopyBackupsTask), "druid.gardener.cloud", "EtcdCopyBackupsTask")
	add(typed(certManagement), "cert.gardener.cloud", "Certificate", "Issuer")
	add(typed(extension), "extensions.gardener.cloud", "BackupBucket", "BackupEntry", "Bastion", "ContainerRuntime", "ControlPlane",
		"DNSRecord", "Extension", "Infrastructure", "Network", "OperatingSystemConfig", "SelfHostedShootExposure", "Worker")
	add(typed(extension), "core.gardener.cloud", "BackupBucket", "BackupEntry")
	add(typed(controllerInstallation), "core.gardener.cloud", "ControllerInstallation")
	add(timed(managedSeed), "seedmanagement.gardener.cloud", "ManagedSeed")
	add(timed(machineDeployment), "machine.sapcloud.io", "MachineDeployment")

	add(timed(gatewayAPI), "gateway.networking.k8s.io", "BackendTLSPolicy", "GRPCRoute", "Gateway", "GatewayClass", "HTTPRoute",
		"ListenerSet", "TCPRoute", "TLSRoute", "UDPRoute")

	add(timed(flux), "source.toolkit.fluxcd.io", "Bucket", "GitRepository", "HelmChart", "OCIRepository")
	add(timed(helmRepository), "source.toolkit.fluxcd.io", "HelmRepository")
	add(timed(flux), "kustomize.toolkit.fluxcd.io", "Kustomization")
	add(timed(flux), "helm.toolkit.fluxcd.io", "HelmRelease")
	add(timed(flux), "image.toolkit.fluxcd.io", "ImagePolicy", "ImageRepository", "ImageUpdateAutomation")
	add(timed(flux), "notification.toolkit.fluxcd.io", "Receiver")

	add(typed(kedaScaler), "keda.sh", "ScaledJob", "ScaledObject")
	add(typed(kedaEventSource), "eventing.keda.sh", "CloudEventSource", "ClusterCloudEventSource")

	add(clusterAPI("Available", "Ready"), "cluster.x-k8s.io", "Cluster", "MachineDeployment", "MachinePool")
	add(clusterAPI("Ready"), "cluster.x-k8s.io", "Machine")
	add(clusterAPI("Ready", "MachinesReady"), "cluster.x-k8s.io", "MachineSet")
	add(clusterAPI("RemediationAllowed"), "cluster.x-k8s.io", "MachineHealthCheck")
	add(clusterAPI("VariablesReady", "VariablesReconciled"), "cluster.x-k8s.io", "ClusterClass")
	add(clusterAPI("Ready", "Available"), "controlplane.cluster.x-k8s.io", "KubeadmControlPlane")
	add(clusterAPI("Ready"), "bootstrap.cluster.x-k8s.io", "KubeadmConfig")
	add(clusterAPI("ResourcesApplied"), "addons.cluster.x-k8s.io", "ClusterResourceSet")
	return assessors
}
