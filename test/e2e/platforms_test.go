package e2e

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/test/fixture"
)

// platform plays the controllers of one way of managing machines. Its cluster is named after the namespace.
type platform interface {
	// install brings the cluster to rest at version 0.
	install(env)
	start(e env, version int)
	finish(e env, version int)
	// pausable returns the manifest of an object that is paused.
	pausable(e env, name string) string
	// pausedByHand is a merge patch, and isPaused tells its effect.
	pausedByHand() string
	isPaused(*unstructured.Unstructured) bool
	// nodeTurns shows that the node of a machine, which every pausable object selects, has just turned healthy or not.
	nodeTurns(e env, healthy bool)
}

func (e env) parse(manifest string) *unstructured.Unstructured {
	e.Helper()
	obj := &unstructured.Unstructured{}
	e.must(yaml.Unmarshal([]byte(manifest), obj))
	return obj
}

// put creates or replaces an object, and its status if the manifest has one.
func (e env) put(manifest string) *unstructured.Unstructured {
	e.Helper()
	var obj *unstructured.Unstructured
	e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		obj = e.parse(manifest)
		stored := obj.DeepCopy()
		if e.Client.Get(e.Context(), client.ObjectKeyFromObject(obj), stored) != nil {
			return e.Client.Create(e.Context(), obj)
		}
		obj.SetResourceVersion(stored.GetResourceVersion())
		return e.Client.Update(e.Context(), obj)
	}))
	if _, status, found := strings.Cut(manifest, "\nstatus:"); found {
		e.patchStatus(obj, e.asJSON("status:"+status))
	}
	return obj
}

func (e env) asJSON(document string) string {
	e.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(document))
	e.must(err)
	return string(encoded)
}

func (e env) patchStatus(obj client.Object, patch string) {
	e.Helper()
	e.must(e.Client.Status().Patch(e.Context(), obj, client.RawPatch(patchType(patch), []byte(patch))))
}

// justNow is a time in a manifest.
func justNow() string { return "'" + time.Now().UTC().Format(time.RFC3339) + "'" }

// nodeCondition is a condition that has just changed, in a manifest.
func nodeCondition(typ string, healthy bool) string {
	status := "Unknown"
	if healthy {
		status = "True"
	}
	return fmt.Sprintf("{type: %s, status: '%s', reason: Test, message: A test., lastTransitionTime: %s}", typ, status, justNow())
}

type pausedByAnnotation struct{}

func (pausedByAnnotation) pausedByHand() string {
	return `{"metadata":{"annotations":{"cluster.x-k8s.io/paused":""}}}`
}

func (pausedByAnnotation) isPaused(obj *unstructured.Unstructured) bool {
	_, paused := obj.GetAnnotations()["cluster.x-k8s.io/paused"]
	return paused
}

type openShift struct{ pausedByAnnotation }

// history takes the states of its entries, the newest first.
func (openShift) history(e env, newest int, states ...string) *unstructured.Unstructured {
	var entries []string
	for i, state := range states {
		entries = append(entries, fmt.Sprintf(
			"{state: %s, version: 4.%d.0, image: a, verified: true, startedTime: '2026-01-01T00:00:00Z', completionTime: '2026-01-01T00:00:00Z'}", state, 20+newest-i))
	}
	return e.put(`apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
spec: {clusterID: 00000000-0000-4000-8000-000000000000}
status:
  observedGeneration: 1
  versionHash: a
  availableUpdates: []
  desired: {version: 4.20.0, image: a}
  conditions: [{type: Progressing, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]
  history: [` + strings.Join(entries, ", ") + `]`)
}

func (openShift) pool(e env, updating string) {
	e.put(manifest("machineconfiguration.openshift.io/v1", "MachineConfigPool", `""`, "worker",
		"spec: {}\nstatus: {conditions: [{type: Updating, status: '"+updating+"'}]}"))
}

func (p openShift) install(e env)             { p.history(e, 0, "Completed") }
func (p openShift) start(e env, version int)  { p.history(e, version, "Partial", "Completed") }
func (p openShift) finish(e env, version int) { p.history(e, version, "Completed", "Completed") }

func (openShift) pausable(e env, name string) string {
	return manifest("machine.openshift.io/v1beta1", "MachineHealthCheck", e.ns, name,
		"spec: {selector: {}, unhealthyConditions: [{type: Ready, status: 'False', timeout: 5m}]}")
}

func (openShift) nodeTurns(e env, healthy bool) {
	node := e.put(manifest("v1", "Node", `""`, e.ns, "spec: {}\nstatus: {conditions: ["+nodeCondition("Ready", healthy)+"]}"))
	e.Cleanup(func() { e.must(client.IgnoreNotFound(e.Client.Delete(context.Background(), node))) })
	e.put(manifest("machine.openshift.io/v1beta1", "Machine", e.ns, e.ns, "spec: {}\nstatus: {nodeRef: {name: "+e.ns+"}}"))
}

type clusterAPI struct {
	pausedByAnnotation
	version string
}

// in picks what this API version wants.
func (p clusterAPI) in(v1beta1, v1beta2 string) string {
	if p.version == "v1beta1" {
		return v1beta1
	}
	return v1beta2
}

func (p clusterAPI) object(e env, kind, name, body string) string {
	return manifest("cluster.x-k8s.io/"+p.version, kind, e.ns, name, body)
}

func (p clusterAPI) ref(group, kind, name string) string {
	return fmt.Sprintf("{%s, kind: %s, name: %s}", p.in("apiVersion: "+group+"/v1beta1", "apiGroup: "+group), kind, name)
}

func (p clusterAPI) machineSpec(cluster string, version int) string {
	return fmt.Sprintf("clusterName: %s, version: v1.%d.0, bootstrap: {dataSecretName: a}, infrastructureRef: %s", cluster, 34+version, p.ref("infrastructure.example", "Machine", "a"))
}

func (p clusterAPI) controlPlane(e env, cluster string, wanted, running int) {
	infrastructure := "{infrastructureRef: " + p.ref("infrastructure.example", "MachineTemplate", "a") + "}"
	e.put(manifest("controlplane.cluster.x-k8s.io/"+p.version, "KubeadmControlPlane", e.ns, cluster, fmt.Sprintf(
		"spec: {version: v1.%d.0, %s}\nstatus: {version: v1.%d.0}", 34+wanted,
		p.in("kubeadmConfigSpec: {}, machineTemplate: "+infrastructure, "machineTemplate: {spec: "+infrastructure+"}"), 34+running)))
}

func (p clusterAPI) workers(e env, cluster string, wanted, running int) {
	labels := "{cluster.x-k8s.io/cluster-name: " + cluster + "}"
	e.put(p.object(e, "MachineDeployment", cluster, fmt.Sprintf(
		"spec: {clusterName: %s, selector: {matchLabels: %s}, template: {spec: {%s}}}", cluster, labels, p.machineSpec(cluster, wanted))))
	e.put(p.object(e, "Machine", cluster, "  labels: "+labels+"\nspec: {"+p.machineSpec(cluster, running)+"}"))
}

func (p clusterAPI) cluster(e env, name, more string) *unstructured.Unstructured {
	p.controlPlane(e, name, 0, 0)
	p.workers(e, name, 0, 0)
	return e.put(p.object(e, "Cluster", name, "spec: {"+more+"controlPlaneRef: "+p.ref("controlplane.cluster.x-k8s.io", "KubeadmControlPlane", name)+"}"))
}

func (p clusterAPI) healthCheck(e env, cluster, name string) string {
	return p.object(e, "MachineHealthCheck", name, "spec: {clusterName: "+cluster+", selector: {matchLabels: {cluster.x-k8s.io/cluster-name: "+cluster+"}}}")
}

func (p clusterAPI) install(e env)                      { p.cluster(e, e.ns, "") }
func (p clusterAPI) start(e env, version int)           { p.controlPlane(e, e.ns, version, 0) }
func (p clusterAPI) finish(e env, version int)          { p.controlPlane(e, e.ns, version, version) }
func (p clusterAPI) pausable(e env, name string) string { return p.healthCheck(e, e.ns, name) }

func (p clusterAPI) nodeTurns(e env, healthy bool) {
	e.patchStatus(e.parse(p.object(e, "Machine", e.ns, "")), e.asJSON("status: {conditions: ["+nodeCondition("NodeHealthy", healthy)+"]}"))
}

type gardener struct{}

func imageVersion(version int) string { return fmt.Sprintf("2.%d.0", version) }

// cluster keeps the annotations, as gardenlet does.
func (gardener) cluster(e env, version int, state string) {
	cluster := e.parse(fixture.Cluster(e.ns, fixture.Version, imageVersion(version), state))
	e.must(e.Client.Apply(e.Context(), client.ApplyConfigurationFromUnstructured(cluster), client.FieldOwner("gardenlet")))
}

func (gardener) worker(e env, version int) *unstructured.Unstructured {
	return e.put(fixture.Worker(e.ns, fixture.Version, imageVersion(version)))
}

func (p gardener) install(e env) { p.finish(e, 0) }

func (p gardener) start(e env, version int) {
	p.cluster(e, version, "Processing")
	p.worker(e, version)
}

func (p gardener) finish(e env, version int) {
	worker := p.worker(e, version)
	e.patchStatus(worker, fixture.Succeeded(worker.GetGeneration()))
	p.cluster(e, version, "Succeeded")
}

func (gardener) pausable(e env, name string) string {
	return fixture.Machines("MachineDeployment", e.ns, name)
}

func (gardener) nodeTurns(e env, healthy bool) {
	phase := "Unknown"
	if healthy {
		phase = "Running"
	}
	e.put(manifest("machine.sapcloud.io/v1alpha1", "Machine", e.ns, e.ns,
		"  labels: {name: pool-a}\nspec: {}\nstatus: {currentStatus: {phase: "+phase+", lastUpdateTime: "+justNow()+"}}"))
}

func (gardener) pausedByHand() string {
	return `{"spec":{"template":{"spec":{"disableHealthTimeout":true}}}}`
}

func (gardener) isPaused(obj *unstructured.Unstructured) bool {
	paused, _, _ := unstructured.NestedBool(obj.Object, "spec", "template", "spec", "disableHealthTimeout")
	return paused
}
