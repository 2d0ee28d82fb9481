//go:build long

package e2e

import "github.com/healthgate/healthgate/test/sandbox"

const (
	certManagerModule  = "github.com/cert-manager/cert-manager"
	clusterAPIModule   = "sigs.k8s.io/cluster-api"
	fluentModule       = "github.com/fluent/fluent-operator/v3"
	gardenerModule     = "github.com/gardener/gardener"
	stateMetricsModule = "k8s.io/kube-state-metrics/v2"
	vpaModule          = "k8s.io/autoscaler/vertical-pod-autoscaler"

	istioCharts = "pkg/component/networking/istio/charts/istio/"
)

var needsCertManager = []sandbox.Part{(*sandbox.Sandbox).AddCertManagerAPIs}

var publishedBundles = map[string]publishedBundle{
	"cert-manager": {module: certManagerModule, namespace: "cert-manager", sources: []bundleSource{
		helmChart("deploy/charts/cert-manager", "{crds: {enabled: true}, replicaCount: 2, podDisruptionBudget: {enabled: true}}"),
	}},
	"cluster-api-bootstrap": {module: clusterAPIModule, needs: needsCertManager, sources: []bundleSource{kustomization("bootstrap/kubeadm/config/default")}},
	"cluster-api-core":      {module: clusterAPIModule, needs: needsCertManager, sources: []bundleSource{kustomization("core/config/default")}},
	"cluster-api-control-plane": {module: clusterAPIModule, needs: needsCertManager, sources: []bundleSource{
		kustomization("controlplane/kubeadm/config/default"),
	}},
	"fluent-operator-chart": {module: fluentModule, makesWay: true, namespace: "fluent", sources: []bundleSource{
		helmChart("charts/fluent-operator", "{}", "charts/fluent-bit-crds", "charts/fluentd-crds"),
	}},
	"fluent-operator-manifest": {module: fluentModule, namespace: "fluent", sources: []bundleSource{plainFiles("manifests/setup/setup.yaml")}},

	"gardener-admission-local": {module: gardenerModule, namespace: "garden", seedOnly: true, sources: []bundleSource{
		helmChart("charts/gardener/admission-local/charts/runtime", "{gardener: {runtimeCluster: {priorityClassName: gardener-system-900}}}"),
		helmChart("charts/gardener/admission-local/charts/application", "{}"),
	}},
	"gardener-gardenlet": {module: gardenerModule, namespace: "garden", seedOnly: true, sources: []bundleSource{
		helmChart("charts/gardener/gardenlet", "{config: {gardenClientConnection: {kubeconfig: '{}'}, seedConfig: {metadata: {name: seed-1}, spec: {}}}}"),
	}},
	"gardener-istio": {module: gardenerModule, namespace: "istio-system", seedOnly: true, sources: []bundleSource{
		plainFiles(istioCharts + "istio-crds/*.yaml"),
		helmChart(istioCharts+"istio-istiod", "{}"),
		helmChart(istioCharts+"istio-ingress", "{kubernetesVersion: 1.35.0, hpaCPUAverageValue: 2, ports: [{name: tcp, port: 443, targetPort: 9443}]}"),
	}},
	"gardener-operator": {module: gardenerModule, namespace: "garden", seedOnly: true, sources: []bundleSource{helmChart("charts/gardener/operator", "{}")}},
	"gardener-provider-local": {module: gardenerModule, namespace: "extension-provider-local", seedOnly: true, sources: []bundleSource{
		helmChart("charts/gardener/provider-local", "{}"),
	}},
	"gardener-provider-local-shoot": {module: gardenerModule, namespace: "kube-system", sources: []bundleSource{
		helmChart("pkg/provider-local/charts/shoot-system-components", "{}"), helmChart("pkg/provider-local/charts/shoot-storageclasses", "{}"),
	}},
	"gardener-resource-manager": {module: gardenerModule, namespace: "garden", seedOnly: true, sources: []bundleSource{
		helmChart("charts/gardener/resource-manager", "{}"),
	}},

	"kube-state-metrics":              {module: stateMetricsModule, makesWay: true, sources: []bundleSource{kustomization("examples/standard")}},
	"kube-state-metrics-autosharding": {module: stateMetricsModule, makesWay: true, sources: []bundleSource{kustomization("examples/autosharding")}},
	"kube-state-metrics-daemonset":    {module: stateMetricsModule, sources: []bundleSource{plainFiles("examples/daemonsetsharding/*.yaml")}},

	"kubernetes-calico": kubernetesAddon("calico-policy-controller/*-crd.yaml", "calico-policy-controller/typha-*.yaml",
		"calico-policy-controller/calico-c*.yaml", "calico-policy-controller/calico-serviceaccount.yaml", "calico-policy-controller/calico-node-vertical-*.yaml"),
	"kubernetes-ip-masq-agent":    kubernetesAddon("ip-masq-agent/*.yaml"),
	"kubernetes-load-balancing":   kubernetesAddon("cluster-loadbalancing/glbc/*.yaml", "rbac/cluster-loadbalancing/glbc/*.yaml", "cloud-controller-manager/*.yaml"),
	"kubernetes-network-policies": kubernetesAddon("kube-network-policies/*.yaml"),
	"kubernetes-volume-snapshots": kubernetesAddon("volumesnapshots/*/*.yaml", "storage-class/local/*.yaml"),

	"metallb":         {module: "istio.io/api", sources: []bundleSource{plainFiles("common/scripts/metallb-native.yaml")}},
	"perses-operator": {module: "github.com/perses/perses-operator", needs: needsCertManager, sources: []bundleSource{plainFiles("bundle.yaml")}},
	"pod-security-webhook": {module: "k8s.io/pod-security-admission", sources: []bundleSource{kustomization("webhook/manifests")}, onCreation: []trueWarning{
		{"reference-broken", `needs Secret "pod-security-webhook/pod-security-webhook"`, "its Makefile makes this certificate"},
	}},
	"pvc-autoscaler": {module: "github.com/gardener/pvc-autoscaler", needs: needsCertManager, sources: []bundleSource{plainFiles("dist/install.yaml")}},
	"vpa-chart":      {module: vpaModule, makesWay: true, namespace: "vpa", sources: []bundleSource{helmChart("charts/vertical-pod-autoscaler", "{}")}},
	"vpa-manifests": {module: vpaModule, sources: []bundleSource{kustomization("deploy")}, onCreation: []trueWarning{
		{"reference-broken", `needs Secret "kube-system/vpa-tls-certs"`, "a script that is not among the manifests makes this certificate"},
	}},
}

func kubernetesAddon(patterns ...string) publishedBundle {
	for i := range patterns {
		patterns[i] = "cluster/addons/" + patterns[i]
	}
	return publishedBundle{module: "k8s.io/kubernetes", sources: []bundleSource{plainFiles(patterns...)}}
}
