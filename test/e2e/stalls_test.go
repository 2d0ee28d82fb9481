//go:build long

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// kubelets gives a Node of the same name to each machine that a platform's real controllers create. It acts only while
// the test waits.
type kubelets struct {
	machines
	apiVersion string
	// provide plays whatever else the platform needs, and boot adds it to a Node that is about to join. Both may be nil.
	provide func()
	boot    func(machine *unstructured.Unstructured, node *corev1.Node)

	// joined holds the machines in the order in which they got their Node. Only as many as limit do.
	joined []string
	limit  int
}

const unlimited = 1000

func (e env) listed(apiVersion, kind string) []unstructured.Unstructured {
	e.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	e.must(e.Client.List(e.Context(), list, client.InNamespace(e.ns)))
	return list.Items
}

func stringAt(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}

// existing returns the names of the machines that are not being deleted.
func (k *kubelets) existing() (names []string) {
	for _, machine := range k.listed(k.apiVersion, "Machine") {
		if machine.GetDeletionTimestamp() == nil {
			names = append(names, machine.GetName())
		}
	}
	return names
}

func (k *kubelets) exists(machine string) bool { return slices.Contains(k.existing(), machine) }

func (k *kubelets) step() {
	k.Helper()
	if k.provide != nil {
		k.provide()
	}
	for _, machine := range k.listed(k.apiVersion, "Machine") {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.GetName()}, Spec: corev1.NodeSpec{ProviderID: stringAt(&machine, "spec", "providerID")}}
		if node.Spec.ProviderID == "" || slices.Contains(k.joined, node.Name) || len(k.joined) >= k.limit {
			continue
		}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		for _, typ := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: typ, Status: corev1.ConditionFalse})
		}
		if k.boot != nil {
			k.boot(&machine, node)
		}
		k.must(k.Client.Create(k.Context(), node))
		k.joined = append(k.joined, node.Name)
	}
	time.Sleep(500 * time.Millisecond)
}

// until is more patient than eventually, since these controllers rest for seconds between their steps.
func (k *kubelets) until(what string, holds func() bool) {
	k.Helper()
	start := time.Now()
	for ; !holds(); k.step() {
		if time.Since(start) > 5*time.Minute {
			k.Fatalf("still not so: %s. The machines are %v, and %v have joined", what, k.existing(), k.joined)
		}
	}
	k.Logf("after %s: %s", time.Since(start).Round(time.Second), what)
}

// throughout watches for longer than the health timeouts of these tests.
func (k *kubelets) throughout(what string, holds func() bool) {
	k.Helper()
	for start := time.Now(); time.Since(start) < 20*time.Second; k.step() {
		if !holds() {
			k.Fatalf("no longer so: %s. The machines are %v", what, k.existing())
		}
	}
}

// setReady does what the node lifecycle controller does when a kubelet falls silent or comes back.
func (e env) setReady(name string, ready bool) {
	e.Helper()
	node, unreachable := &corev1.Node{}, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
	e.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		e.must(e.Client.Get(e.Context(), client.ObjectKey{Name: name}, node))
		if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t == unreachable }); !ready {
			node.Spec.Taints = append(node.Spec.Taints, unreachable)
		}
		return e.Client.Update(e.Context(), node)
	}))
	e.must(e.Client.Status().Patch(e.Context(), node, client.RawPatch(types.StrategicMergePatchType,
		[]byte(e.asJSON("status: {conditions: ["+nodeCondition("Ready", ready)+"]}")))))
}

func (e env) allowingStallsOf(limit time.Duration) {
	e.Helper()
	e.remediating(func(r *v1alpha1.Remediation) { r.MaxStall = &metav1.Duration{Duration: limit} })
}

// loseANewMachine lets the next machine of a rollout join, and loses its node once the rollout has gone on. It shows that
// the rollout then stalls under the pause, and that the machine is replaced when the pause yields.
func (k *kubelets) loseANewMachine(check *unstructured.Unstructured, waits func() bool) {
	k.Helper()
	k.allowingStallsOf(time.Hour)
	k.limit = len(k.joined) + 1
	k.until("the rollout has gone on to a second new machine", func() bool {
		return len(k.joined) == k.limit && slices.ContainsFunc(k.existing(), func(name string) bool { return !slices.Contains(k.joined, name) })
	})
	lost := k.joined[len(k.joined)-1]
	k.setReady(lost, false)
	k.until("the platform has noticed", func() bool { return k.isDown(lost) })
	k.limit++
	k.until("the rollout waits for "+lost, func() bool { return len(k.joined) == k.limit && waits() })
	before := k.existing()
	k.throughout("the rollout is stalled", func() bool { return slices.Equal(k.existing(), before) })
	k.awaitState(paused, check)

	k.limit = unlimited
	k.allowingStallsOf(time.Second)
	k.until(lost+" is replaced", func() bool { return !k.exists(lost) })
	k.allowingStallsOf(time.Hour)
}

// isDown reports whether a machine of Gardener or Cluster API shows that its node is not Ready.
func (k *kubelets) isDown(name string) bool {
	machine := k.fetched(manifest(k.apiVersion, "Machine", k.ns, name, ""))
	return stringAt(machine, "status", "currentStatus", "phase") == "Unknown" || k.conditionOn(machine, "NodeReady").Status == metav1.ConditionUnknown
}

func (e env) fetched(manifest string) *unstructured.Unstructured {
	e.Helper()
	obj := e.parse(manifest)
	e.must(e.Client.Get(e.Context(), client.ObjectKeyFromObject(obj), obj))
	return obj
}

// conditionOn returns an empty condition if there is none of that type.
func (e env) conditionOn(obj *unstructured.Unstructured, typ string) metav1.Condition {
	e.Helper()
	var reported struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	e.must(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &reported))
	return ptr.Deref(meta.FindStatusCondition(reported.Status.Conditions, typ), metav1.Condition{})
}

func TestAPauseDoesNotStallMachineControllerManager(t *testing.T) {
	const apiVersion = "machine.sapcloud.io/v1alpha1"
	p := gardener{}
	e := onOwnAlone(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddMachineAPIs, (*sandbox.Sandbox).AddHealthgate)
	k := &kubelets{machines: machines{e, p}, apiVersion: apiVersion, limit: unlimited}
	e.allowingStallsOf(time.Hour)
	e.must(e.StartMachineControllerManager(t.Context(), e.ns))
	e.put(manifest("v1", "Secret", e.ns, "cloud", "stringData: {userData: none}"))
	for _, class := range []string{"pool-a", "next"} {
		e.put(manifest(apiVersion, "MachineClass", e.ns, class, "provider: sandbox\nproviderSpec: {}\nnodeTemplate: {capacity: {cpu: 1, gpu: 0, memory: 1Gi}, instanceType: large, region: north, zone: a}\nsecretRef: {name: cloud, namespace: "+e.ns+"}"))
	}
	p.install(e)
	deployment := e.put(fixture.Machines("MachineDeployment", e.ns, "pool-a") + "  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}\n")
	all := func(class string, timeoutDisabled bool) func() bool {
		return func() bool {
			machines := e.listed(apiVersion, "Machine")
			return len(machines) == 2 && !slices.ContainsFunc(machines, func(m unstructured.Unstructured) bool {
				disabled, _, _ := unstructured.NestedBool(m.Object, "spec", "disableHealthTimeout")
				return stringAt(&m, "status", "currentStatus", "phase") != "Running" || stringAt(&m, "spec", "class", "name") != class || disabled != timeoutDisabled
			})
		}
	}
	k.until("the pool is up", all("pool-a", false))
	k.expectState(running, deployment)
	original := k.existing()

	p.start(e, 1)
	k.until("the pause has reached the machines", all("pool-a", true))
	e.setReady(original[0], false)
	k.until("a node is down", func() bool { return k.isDown(original[0]) })
	k.throughout("neither the pause nor a reboot replaces a machine", func() bool { return slices.Equal(k.existing(), original) })
	e.setReady(original[0], true)
	k.until("it is back", all("pool-a", true))

	e.patch(deployment, `{"spec":{"template":{"spec":{"class":{"name":"next"}}}}}`)
	k.loseANewMachine(deployment, func() bool { return k.exists(original[0]) || k.exists(original[1]) })
	k.until("the rollout has ended under the pause", all("next", true))

	p.finish(e, 1)
	k.until("the machines have their health timeout again", all("next", false))
	for _, target := range append(e.listed(apiVersion, "MachineSet"), *deployment) {
		k.awaitState(running, &target)
	}
}

func TestAPauseYieldsToOpenShiftsHealthCheck(t *testing.T) {
	const apiVersion = "machine.openshift.io/v1beta1"
	p := openShift{}
	e := onOwnAlone(t, (*sandbox.Sandbox).AddMachineAPIs, (*sandbox.Sandbox).AddOpenShiftHealthChecks, (*sandbox.Sandbox).AddHealthgate)
	e.ns = "openshift-machine-api"
	k := &kubelets{machines: machines{e, p}, apiVersion: apiVersion, limit: unlimited}
	e.allowingStallsOf(time.Hour)
	p.install(e)
	for name, label := range map[string]string{"dead": "pool", "rebooting": "pool", "spot": "machine.openshift.io/interruptible-instance"} {
		e.put(manifest(apiVersion, "Machine", e.ns, name, fmt.Sprintf(`  labels: {%s: ""}
  ownerReferences: [{apiVersion: %s, kind: MachineSet, name: a, uid: a, controller: true}]
spec: {providerID: %s}`, label, apiVersion, name)))
	}
	// The Nodes come first, since a check deletes a machine whose Node is missing.
	k.step()
	for _, machine := range e.listed(apiVersion, "Machine") {
		e.patchStatus(&machine, `{"status":{"nodeRef":{"name":"`+machine.GetName()+`"}}}`)
	}
	check := e.put(manifest(apiVersion, "MachineHealthCheck", e.ns, "workers",
		`spec: {selector: {matchLabels: {pool: ""}}, unhealthyConditions: [{type: Ready, status: Unknown, timeout: 1s}]}`))

	p.start(e, 1)
	p.pool(e, "True")
	k.awaitState(paused, check)
	e.setReady("dead", false)
	e.setReady("rebooting", false)
	e.patchStatus(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "spot"}}, e.asJSON("status: {conditions: ["+nodeCondition("Terminating", true)+"]}"))
	k.until("the spot machine is deleted in mid-upgrade", func() bool { return !k.exists("spot") })
	k.throughout("both machines may be rebooting", func() bool { return k.exists("dead") && k.exists("rebooting") })

	e.setReady("rebooting", true)
	e.allowingStallsOf(time.Second)
	k.until("the dead machine is deleted", func() bool { return !k.exists("dead") })
	if k.awaitState(paused, check); !k.exists("rebooting") {
		t.Error("the machine that came back was deleted")
	}
}
