//go:build long

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/test/sandbox"
)

const (
	capiCore           = "cluster.x-k8s.io/v1beta2"
	capiControlPlane   = "controlplane." + capiCore
	capiBootstrap      = "bootstrap." + capiCore
	capiInfrastructure = "infrastructure." + capiCore
)

// createTopology creates the Cluster "a" with three control plane machines and two workers, each with a health check.
// It spells out what Cluster API's webhooks would default.
func (e env) createTopology(version string) *unstructured.Unstructured {
	e.Helper()
	const rolling = "rollout: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1%s}}}"
	template := func(apiVersion, kind, spec string) string {
		e.put(manifest(apiVersion, kind, e.ns, "a", "spec: {template: {spec: {"+spec+"}}}"))
		return fmt.Sprintf("templateRef: {apiVersion: %s, kind: %s, name: a}", apiVersion, kind)
	}
	machines := template(capiInfrastructure, "SandboxMachineTemplate", "size: large")
	// The timeout leaves time to start the upgrade after a node has failed.
	const check = "healthCheck: {checks: {unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 15}]}}"
	e.put(manifest(capiCore, "ClusterClass", e.ns, "a", fmt.Sprintf(`spec:
  infrastructure: {%s}
  controlPlane: {%s, machineInfrastructure: {%s}, %s}
  workers: {machineDeployments: [{class: a, bootstrap: {%s}, infrastructure: {%[3]s}, %[4]s, %[6]s}]}`,
		template(capiInfrastructure, "SandboxClusterTemplate", "controlPlaneEndpoint: {host: 127.0.0.1, port: 1}"),
		template(capiControlPlane, "KubeadmControlPlaneTemplate", "kubeadmConfigSpec: {format: cloud-config}, "+fmt.Sprintf(rolling, "")), machines, check,
		template(capiBootstrap, "KubeadmConfigTemplate", "format: cloud-config"), fmt.Sprintf(rolling, ", maxUnavailable: 0"))))

	kubeconfig, err := os.ReadFile(e.Kubeconfig)
	e.must(err)
	e.must(e.Client.Create(e.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "a-kubeconfig", Labels: map[string]string{"cluster.x-k8s.io/cluster-name": "a"}},
		Data:       map[string][]byte{"value": kubeconfig},
	}))
	e.put(manifest("v1", "ConfigMap", "kube-system", "kubeadm-config", `data: {ClusterConfiguration: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"}`))
	return e.put(manifest(capiCore, "Cluster", e.ns, "a", "spec: {topology: {classRef: {name: a}, version: "+version+
		", controlPlane: {replicas: 3}, workers: {machineDeployments: [{class: a, name: workers, replicas: 2}]}}}"))
}

// provideForClusterAPI plays the infrastructure and bootstrap providers.
func (e env) provideForClusterAPI() {
	e.Helper()
	pending := func(apiVersion, kind string) []unstructured.Unstructured {
		return slices.DeleteFunc(e.listed(apiVersion, kind), func(obj unstructured.Unstructured) bool { return obj.Object["status"] != nil })
	}
	const provisioned = "status: {initialization: {provisioned: true}}"
	for _, cluster := range pending(capiInfrastructure, "SandboxCluster") {
		e.patch(&cluster, e.asJSON(provisioned))
	}
	for _, machine := range pending(capiInfrastructure, "SandboxMachine") {
		e.patch(&machine, e.asJSON("spec: {providerID: 'sandbox://"+machine.GetName()+"'}\n"+provisioned))
	}
	for _, config := range pending(capiBootstrap, "KubeadmConfig") {
		// Without this, the control plane would ask the machine's API server for its certificate.
		e.patch(&config, `{"metadata":{"annotations":{"machine.cluster.x-k8s.io/certificates-expiry":"2100-01-01T00:00:00Z"}}}`)
		e.patchStatus(&config, e.asJSON("status: {dataSecretName: a, initialization: {dataSecretCreated: true}}"))
	}
}

func isControlPlane(machine *unstructured.Unstructured) bool {
	_, found := machine.GetLabels()["cluster.x-k8s.io/control-plane"]
	return found
}

// bootWithKubeadm gives a control plane's Node its role and its static pods.
func (e env) bootWithKubeadm(machine *unstructured.Unstructured, node *corev1.Node) {
	e.Helper()
	if node.Status.NodeInfo.KubeletVersion = stringAt(machine, "spec", "version"); !isControlPlane(machine) {
		return
	}
	const role = "node-role.kubernetes.io/control-plane"
	node.Labels, node.Spec.Taints = map[string]string{role: ""}, []corev1.Taint{{Key: role, Effect: corev1.TaintEffectNoSchedule}}
	for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		e.put(manifest("v1", "Pod", "kube-system", component+"-"+node.Name, fmt.Sprintf(`  labels: {tier: control-plane, component: %s}
  annotations: {%s: a}
spec: {nodeName: %s, containers: [{name: a, image: a}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, component, corev1.MirrorPodAnnotationKey, node.Name)))
	}
}

func TestAPauseDoesNotStallClusterAPI(t *testing.T) {
	const old, next, hook = "v1.34.0", "v1.35.0", "before-upgrade.hook.cluster.cluster.x-k8s.io/test"
	e := onOwnAlone(t, (*sandbox.Sandbox).AddMachineAPIs, (*sandbox.Sandbox).AddClusterAPIControllers, (*sandbox.Sandbox).AddHealthgate)
	k := &kubelets{machines: machines{e, clusterAPI{version: "v1beta2"}}, apiVersion: capiCore, provide: e.provideForClusterAPI, boot: e.bootWithKubeadm, limit: unlimited}
	e.allowingStallsOf(time.Hour)
	cluster := e.createTopology(old)
	ready := func(controlPlane bool, version string) (names []string) {
		for _, machine := range e.listed(capiCore, "Machine") {
			if isControlPlane(&machine) == controlPlane && stringAt(&machine, "spec", "version") == version && e.conditionOn(&machine, "Ready").Status == metav1.ConditionTrue {
				names = append(names, machine.GetName())
			}
		}
		return names
	}
	upAt := func(version string) func() bool {
		return func() bool {
			return len(ready(true, version)) == 3 && len(ready(false, version)) == 2 && len(e.listed(capiCore, "Machine")) == 5
		}
	}
	says := func(apiVersion, kind, typ, words string) bool {
		return strings.Contains(e.conditionOn(&e.listed(apiVersion, kind)[0], typ).Message, words)
	}
	checksRun := func() bool {
		return !slices.ContainsFunc(e.listed(capiCore, "MachineHealthCheck"), func(check unstructured.Unstructured) bool { return k.stateOf(&check) != running })
	}
	checkOf := func(apiVersion, kind string) *unstructured.Unstructured {
		return e.fetched(manifest(capiCore, "MachineHealthCheck", e.ns, e.listed(apiVersion, kind)[0].GetName(), ""))
	}
	k.until("the cluster is up", upAt(old))

	e.patch(cluster, `{"metadata":{"annotations":{"`+hook+`":""}},"spec":{"topology":{"version":"`+next+`"}}}`)
	k.until("a hook blocks the upgrade", func() bool { return says(capiCore, "Cluster", "TopologyReconciled", "hooks are blocking upgrade") })
	k.throughout("no pause has begun", checksRun)

	// An old control plane machine fails just before the upgrade starts.
	lost := ready(true, old)[0]
	k.limit = len(k.joined)
	e.setReady(lost, false)
	k.until("its node is down", func() bool { return k.isDown(lost) })
	e.patch(cluster, `{"metadata":{"annotations":{"`+hook+`":null}}}`)
	k.until("the control plane replaces "+lost+", without waiting for maxStall", func() bool { return !k.exists(lost) })
	e.awaitEvent("RemediationPauseYielded")

	k.loseANewMachine(checkOf(capiControlPlane, "KubeadmControlPlane"), func() bool {
		return says(capiControlPlane, "KubeadmControlPlane", "ScalingDown", "blocked because")
	})
	// The workers' machines come last, and wait for the next step to let them join.
	k.until("the control plane is upgraded", func() bool {
		k.limit = len(k.joined) + 3 - len(slices.DeleteFunc(e.listed(capiCore, "Machine"), func(m unstructured.Unstructured) bool {
			return stringAt(&m, "spec", "version") != next || !slices.Contains(k.joined, m.GetName()) || m.GetDeletionTimestamp() != nil
		}))
		return len(ready(true, next)) == 3 && len(ready(true, old)) == 0
	})
	k.loseANewMachine(checkOf(capiCore, "MachineDeployment"), func() bool { return len(ready(false, old)) == 1 && len(ready(false, next)) == 1 })
	k.until("the cluster is upgraded", upAt(next))
	k.until("the pause is lifted", checksRun)
}
