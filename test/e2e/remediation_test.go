package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinecontroller "github.com/gardener/machine-controller-manager/pkg/controller"
	"github.com/google/go-cmp/cmp"
	openshiftmachinev1beta1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/remediation"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// machines is an environment on one platform.
type machines struct {
	env
	platform
}

// remediating leaves everything to the watches and timers.
func (e env) remediating(edit func(*v1alpha1.Remediation)) {
	e.Helper()
	policy := syncingEvery(time.Hour)
	policy.Remediation.GardenerMachines = true
	if edit != nil {
		edit(&policy.Remediation)
	}
	e.must(e.SetPolicy(e.Context(), policy))
}

// The states of a target.
const (
	running = "running"
	paused  = "paused"
	expired = "expired"
	yielded = "yielded"
	byHand  = "paused by hand"
)

func (m machines) stateOf(obj *unstructured.Unstructured) string {
	switch record, recorded := remediation.RecordOn(obj); {
	case m.isPaused(obj) && recorded && !record.Expired && record.YieldsTo == "":
		return paused
	case m.isPaused(obj) && !recorded:
		return byHand
	case !m.isPaused(obj) && record.Expired:
		return expired
	case !m.isPaused(obj) && record.YieldsTo != "":
		return yielded
	case !m.isPaused(obj) && !recorded:
		return running
	default:
		return fmt.Sprint("at odds with ", record)
	}
}

func (m machines) awaitState(want string, objects ...*unstructured.Unstructured) {
	m.Helper()
	for _, obj := range objects {
		m.eventually(func() error {
			m.must(m.Client.Get(m.Context(), client.ObjectKeyFromObject(obj), obj))
			if got := m.stateOf(obj); got != want {
				return fmt.Errorf("%s is %s, not %s", obj.GetName(), got, want)
			}
			return nil
		})
	}
}

// expectState has healthgate look at the objects, and checks that they stay as they are. It plants a leftover
// record on a further target, and waits until that has been dealt with.
func (m machines) expectState(want string, objects ...*unstructured.Unstructured) {
	m.Helper()
	probe := m.put(m.pausable(m.env, "zz-probe"))
	m.must(m.Client.Patch(m.Context(), probe, client.RawPatch(patchType(""), []byte(`{"metadata":{"annotations":{"healthgate.dev/pause":"garbled"}}}`)), client.FieldOwner("healthgate")))
	m.eventually(func() error {
		if m.must(m.Client.Get(m.Context(), client.ObjectKeyFromObject(probe), probe)); probe.GetAnnotations()[v1alpha1.AnnotationPause] == "garbled" {
			return errors.New("healthgate has not looked")
		}
		return nil
	})
	m.must(m.Client.Delete(m.Context(), probe))
	for _, obj := range objects {
		if m.must(m.Client.Get(m.Context(), client.ObjectKeyFromObject(obj), obj)); m.stateOf(obj) != want {
			m.Fatalf("%s is %s, not %s", obj.GetName(), m.stateOf(obj), want)
		}
	}
}

// atRest returns a target of a cluster that healthgate has seen at rest.
func (m machines) atRest() *unstructured.Unstructured {
	m.Helper()
	m.install(m.env)
	target := m.put(m.pausable(m.env, "a"))
	m.expectState(running, target)
	return target
}

func (e env) awaitPolicy(typ string, want metav1.ConditionStatus, words string) *v1alpha1.HealthGatePolicy {
	e.Helper()
	policy := thePolicy()
	e.eventually(func() error {
		e.must(e.Client.Get(e.Context(), client.ObjectKeyFromObject(policy), policy))
		if c := meta.FindStatusCondition(policy.Status.Conditions, typ); c == nil || c.Status != want || c.ObservedGeneration != policy.Generation || !strings.Contains(c.Message, words) {
			return fmt.Errorf("the policy has %+v", c)
		}
		return nil
	})
	return policy
}

var pauseScenarios = []struct {
	name string
	play func(machines)
}{
	{"start and finish", func(m machines) {
		target, manual, optedOut := m.atRest(), m.put(m.pausable(m.env, "manual")), m.put(m.pausable(m.env, "opted-out"))
		m.patch(target, `{"metadata":{"annotations":{"other":"kept"}}}`)
		m.patch(manual, m.pausedByHand())
		m.patch(optedOut, `{"metadata":{"annotations":{"healthgate.dev/never-pause":"true"}}}`)
		before := target.DeepCopy()

		m.start(m.env, 1)
		m.awaitState(paused, target)
		m.expectState(byHand, manual)
		m.expectState(running, optedOut)
		m.awaitEvent("RemediationPaused")
		m.awaitPolicy(v1alpha1.ConditionRemediationProgressing, metav1.ConditionTrue, "")
		m.eventually(func() error {
			if table := m.kubectl(0, "", "healthgate", "status"); strings.Count(table, "remediation is paused until 20") != 1 || !strings.Contains(table, "/a ") {
				return errors.New(table)
			}
			return nil
		})

		m.finish(m.env, 1)
		m.awaitState(running, target)
		m.expectState(byHand, manual)
		if diff := cmp.Diff(before.GetAnnotations(), target.GetAnnotations()) + cmp.Diff(before.Object["spec"], target.Object["spec"]); diff != "" {
			m.Error(diff)
		}
		if policy := m.awaitPolicy(v1alpha1.ConditionRemediationProgressing, metav1.ConditionFalse, ""); len(policy.Status.Paused) > 0 {
			m.Errorf("the policy lists %+v", policy.Status.Paused)
		}
	}},
	{"created or rewritten in mid-upgrade", func(m machines) {
		target := m.atRest()
		m.start(m.env, 1)
		m.awaitState(paused, target)
		// These are the objects as the API server has stored them.
		for _, written := range []*unstructured.Unstructured{m.put(m.pausable(m.env, "new")), m.put(m.pausable(m.env, "a"))} {
			if got := written.GetAnnotations()[v1alpha1.AnnotationPause]; m.stateOf(written) != paused || got != target.GetAnnotations()[v1alpha1.AnnotationPause] {
				m.Errorf("%s is %s, with the record %s", written.GetName(), m.stateOf(written), got)
			}
		}
		m.finish(m.env, 1)
		m.awaitState(running, target, m.parse(m.pausable(m.env, "new")))
	}},
	{"restarts in mid-upgrade", func(m machines) {
		target, rewritten := m.atRest(), m.put(m.pausable(m.env, "rewritten"))
		m.start(m.env, 1)
		m.awaitState(paused, target, rewritten)
		record := target.GetAnnotations()[v1alpha1.AnnotationPause]

		m.must(m.Healthgate.Stop())
		created := m.put(m.pausable(m.env, "new"))
		if rewritten = m.put(m.pausable(m.env, "rewritten")); m.stateOf(created) != running || m.stateOf(rewritten) != running {
			m.Fatal("something pauses without healthgate")
		}
		m.must(m.AddHealthgate(m.Context()))
		m.awaitState(paused, created, rewritten, target)
		if got := target.GetAnnotations()[v1alpha1.AnnotationPause]; got != record {
			m.Errorf("the record went from %s to %s", record, got)
		}

		m.must(m.Healthgate.Stop())
		m.finish(m.env, 1)
		m.must(m.AddHealthgate(m.Context()))
		m.awaitState(running, created, rewritten, target)
	}},
	{"expiry", func(m machines) {
		m.remediating(func(r *v1alpha1.Remediation) { r.MaxPause = &metav1.Duration{Duration: 3 * time.Second} })
		target := m.atRest()
		m.start(m.env, 1)
		m.awaitState(paused, target)
		m.awaitState(expired, target)
		if event := m.awaitEvent("RemediationPauseExpired"); event.Type != "Warning" {
			m.Errorf("got %+v", event)
		}
		counted := regexp.MustCompile(`healthgate_pause_changes_total\{change="expired".* [1-9]`)
		if page, err := m.Healthgate.Metrics(m.Context()); err != nil || !counted.MatchString(page) {
			m.Error("it was not counted", err)
		}

		m.remediating(nil)
		m.expectState(expired, target, m.put(m.pausable(m.env, "new")))
		m.start(m.env, 2)
		m.awaitState(paused, target)
		m.finish(m.env, 2)
		m.awaitState(running, target)
	}},
	{"a machine stays down", func(m machines) {
		m.remediating(func(r *v1alpha1.Remediation) { r.MaxStall = &metav1.Duration{Duration: time.Second} })
		target := m.atRest()
		m.start(m.env, 1)
		m.awaitState(paused, target)
		before := target.GetAnnotations()[v1alpha1.AnnotationPause]

		m.nodeTurns(m.env, false)
		m.awaitState(yielded, target)
		m.expectState(yielded, m.put(m.pausable(m.env, "a")))
		if event := m.awaitEvent("RemediationPauseYielded"); event.Type != "Warning" {
			m.Errorf("got %+v", event)
		}
		m.eventually(func() error {
			if table := m.kubectl(0, "", "healthgate", "status", "-n", m.ns); !strings.Contains(table, `remediation is on until Machine "`+m.ns+`"`) {
				return errors.New(table)
			}
			return nil
		})

		m.nodeTurns(m.env, true)
		if m.awaitState(paused, target); target.GetAnnotations()[v1alpha1.AnnotationPause] != before {
			m.Errorf("the record went from %s to %s", before, target.GetAnnotations()[v1alpha1.AnnotationPause])
		}
		m.finish(m.env, 1)
		m.awaitState(running, target)
	}},
	{"turned off", func(m machines) {
		target := m.atRest()
		m.start(m.env, 1)
		m.awaitState(paused, target)
		m.remediating(func(r *v1alpha1.Remediation) { r.Enabled = new(false) })
		m.awaitState(running, target)
		m.awaitPolicy(v1alpha1.ConditionRemediationAvailable, metav1.ConditionFalse, "")

		m.remediating(nil)
		m.awaitState(paused, target)
		m.patch(thePolicy(), `{"spec":{"mode":"off"}}`)
		m.awaitState(running, target)
		m.finish(m.env, 1)
	}},
	{"two clusters", func(m machines) {
		other := machines{m.in(m.T), m.platform}
		target, bystander := m.atRest(), other.atRest()
		m.start(m.env, 1)
		m.awaitState(paused, target)
		if _, isOneCluster := m.platform.(openShift); isOneCluster {
			other.awaitState(paused, bystander)
		} else {
			other.expectState(running, bystander)
		}
		m.finish(m.env, 1)
	}},
}

// onPlatform runs the scenarios that all platforms share, and then more of its own.
func (e env) onPlatform(name string, p platform, own func(machines)) {
	e.Run(name, func(t *testing.T) {
		play := func(name string, scenario func(machines)) {
			t.Run(name, func(t *testing.T) {
				m := machines{e.in(t), p}
				m.remediating(nil)
				scenario(m)
				// The next scenario's upgrade would reach these too on OpenShift.
				m.must(m.Client.DeleteAllOf(t.Context(), m.parse(m.pausable(m.env, "a")), client.InNamespace(m.ns)))
			})
		}
		for _, scenario := range pauseScenarios {
			play(scenario.name, scenario.play)
		}
		play("what counts as an upgrade", own)
	})
}

func TestRemediationIsPausedForExactlyTheUpgrade(t *testing.T) {
	e := withAPIsOnly.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.onPlatform("Cluster API", clusterAPI{version: "v1beta2"}, clusterAPIUpgrades)
	e.onPlatform("Gardener", gardener{}, gardenerUpgrades)
	e.onPlatform("OpenShift", openShift{}, openShiftUpgrades)
}

func TestRemediationIsPausedOnAnOlderClusterAPIThatAppearsLater(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddHealthgate, func(s *sandbox.Sandbox, _ context.Context) error { return s.AddClusterAPI("v1beta1") })
	e.onPlatform("v1beta1", clusterAPI{version: "v1beta1"}, clusterAPIUpgrades)
}

func openShiftUpgrades(m machines) {
	p := openShift{}
	target := m.atRest()
	for _, history := range [][]string{{}, {"Partial"}, {"Completed", "Partial"}} {
		p.history(m.env, 0, history...)
		p.pool(m.env, "True")
		m.expectState(running, target)
	}

	handler := m.put(manifest("machine.openshift.io/v1beta1", "MachineHealthCheck", "openshift-machine-api", "machine-api-termination-handler",
		"spec: {selector: {}, unhealthyConditions: [{type: Terminating, status: 'True', timeout: 0s}]}"))
	p.start(m.env, 1)
	m.awaitState(paused, target)
	// An earlier release paused this one too.
	m.must(m.Client.Patch(m.Context(), handler, client.RawPatch(patchType(""), []byte(`{"metadata":{"annotations":{"cluster.x-k8s.io/paused":"healthgate"}}}`)), client.FieldOwner("healthgate")))
	m.awaitState(running, handler)

	m.must(m.Client.Delete(m.Context(), p.history(m.env, 1, "Partial", "Completed")))
	m.awaitPolicy(v1alpha1.ConditionRemediationDegraded, metav1.ConditionTrue, `ClusterVersion "version" does not exist`)
	m.expectState(paused, target)
	m.expectState(running, m.put(m.pausable(m.env, "new")))

	p.finish(m.env, 1)
	m.awaitPolicy(v1alpha1.ConditionRemediationDegraded, metav1.ConditionFalse, "")
	m.awaitPolicy(v1alpha1.ConditionRemediationAvailable, metav1.ConditionTrue, "")
	m.expectState(paused, target)
	p.pool(m.env, "False")
	m.awaitState(running, target)
}

func clusterAPIUpgrades(m machines) {
	p := m.platform.(clusterAPI)
	target := m.atRest()
	neighbour := p.cluster(m.env, "neighbour", "topology: {version: v1.34.0, "+p.in("class: a", "classRef: {name: a}")+"}, ")
	other := m.put(p.healthCheck(m.env, "neighbour", "other"))

	p.workers(m.env, m.ns, 1, 0)
	m.awaitState(paused, target)
	m.expectState(running, other)
	p.workers(m.env, m.ns, 1, 1)
	m.awaitState(running, target)

	// A hook holds the upgrade before the control plane has the new version.
	m.patch(neighbour, `{"spec":{"topology":{"version":"v1.35.0"}}}`)
	m.patchStatus(neighbour, m.asJSON("status: {conditions: [{type: TopologyReconciled, status: 'False', reason: ClusterUpgrading, message: A test., lastTransitionTime: "+justNow()+"}]}"))
	if created := m.put(p.healthCheck(m.env, "neighbour", "new")); m.stateOf(created) != running {
		m.Errorf("a check is %s before anything rolls", m.stateOf(created))
	}
	p.controlPlane(m.env, "neighbour", 1, 0)
	m.awaitState(paused, other)
	m.expectState(running, target)
	p.controlPlane(m.env, "neighbour", 1, 1)
	m.awaitState(running, other)
}

func gardenerUpgrades(m machines) {
	p := gardener{}
	target := m.atRest()
	older := m.put(fixture.Machines("MachineSet", m.ns, "older") + "      disableHealthTimeout: false\n")
	rolling := func(updated int) {
		m.patchStatus(target, fmt.Sprintf(`{"status":{"replicas":2,"updatedReplicas":%d}}`, updated))
	}
	template := func(obj *unstructured.Unstructured) *machinev1alpha1.MachineTemplateSpec {
		var deployment machinev1alpha1.MachineDeployment
		m.must(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &deployment))
		return &deployment.Spec.Template
	}
	before := template(target)

	// A routine reconciliation that rolls the machines, and then a version that waits for the maintenance window.
	p.cluster(m.env, 0, "Processing")
	m.patchStatus(p.worker(m.env, 0), `{"status":{"lastOperation":{"state":"Processing"}}}`)
	rolling(1)
	m.expectState(running, target, older)
	p.cluster(m.env, 1, "Succeeded")
	m.expectState(running, target, older)

	p.start(m.env, 1)
	m.awaitState(paused, target, older)
	if !machinecontroller.EqualIgnoreHash(before, template(target)) {
		m.Error("machine-controller-manager would roll the machines")
	}
	// It makes a MachineSet from the paused template.
	newer := m.put(strings.Replace(fixture.Machines("MachineSet", m.ns, "newer"), "metadata:\n", fmt.Sprintf(
		"metadata:\n  ownerReferences: [{apiVersion: machine.sapcloud.io/v1alpha1, kind: MachineDeployment, name: a, uid: %s}]\n", target.GetUID()), 1) +
		"      disableHealthTimeout: true\n")

	p.finish(m.env, 1)
	m.expectState(paused, target, older, newer)
	rolling(2)
	m.awaitState(running, target, older, newer)
	if restored := template(older).Spec.MachineConfiguration; restored == nil || restored.DisableHealthTimeout == nil {
		m.Error("the explicit false was not restored")
	}

	m.remediating(func(r *v1alpha1.Remediation) { r.GardenerMachines = false })
	p.start(m.env, 2)
	m.expectState(running, target, older, m.put(m.pausable(m.env, "new")))
	p.finish(m.env, 2)
}

func TestManagedObjectsAreKeptOnOpenShift(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddMachineAPIs, (*sandbox.Sandbox).AddHealthgate)
	openShift{}.install(e)
	manage := func(managed, enabled bool) {
		e.remediating(func(r *v1alpha1.Remediation) { r.Managed, r.Enabled = managed, &enabled })
	}
	objects := remediation.ManagedObjects()
	awaitWhole := func() {
		for i, wanted := range remediation.ManagedObjects() {
			e.eventually(func() error {
				err := e.Client.Get(t.Context(), client.ObjectKeyFromObject(wanted), objects[i])
				if owner := metav1.GetControllerOf(objects[i]); err == nil && (owner == nil || owner.Kind != "HealthGatePolicy" || !cmp.Equal(wanted.Object["spec"], objects[i].Object["spec"])) {
					return fmt.Errorf("got %v", objects[i])
				}
				return err
			})
		}
	}
	manage(true, true)
	awaitWhole()

	var check openshiftmachinev1beta1.MachineHealthCheck
	e.must(runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, &check))
	selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
	e.must(err)
	const set, role = "machine.openshift.io/cluster-api-machineset", "machine.openshift.io/cluster-api-machine-role"
	if got := []bool{selector.Matches(labels.Set{set: "a", role: "worker"}), selector.Matches(labels.Set{set: "a", role: "master"}), selector.Matches(labels.Set{role: "worker"})}; !slices.Equal(got, []bool{true, false, false}) {
		t.Errorf("a worker, a master and a lone machine match: %v", got)
	}

	e.patch(objects[0], `{"spec":{"maxUnhealthy":"100%"},"metadata":{"ownerReferences":null}}`)
	e.must(e.Client.Delete(t.Context(), objects[1]))
	awaitWhole()

	manage(false, false)
	e.awaitPolicy(v1alpha1.ConditionRemediationAvailable, metav1.ConditionFalse, "")
	awaitWhole()

	// Someone takes the health check over. It is then neither deleted nor taken back.
	e.patch(objects[0], `{"metadata":{"ownerReferences":null,"labels":null}}`)
	manage(false, true)
	e.eventually(func() error {
		if e.Client.Get(t.Context(), client.ObjectKeyFromObject(objects[1]), objects[1]) == nil {
			return errors.New("the alert is still there")
		}
		return nil
	})
	manage(true, true)
	e.awaitPolicy(v1alpha1.ConditionRemediationDegraded, metav1.ConditionTrue, "it exists and is not healthgate's")
}
