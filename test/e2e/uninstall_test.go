package e2e

import (
	"fmt"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

// helmUninstall runs the chart's hook as its Job would. The cluster must have no controllers.
func (e env) helmUninstall(cluster *sandbox.Sandbox) {
	e.Helper()
	done := make(chan error, 1)
	go func() { done <- cluster.Helm(e.Context(), "uninstall", "healthgate") }()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.HealthgateNamespace, Name: "healthgate-uninstall"}}
	env{T: e.T, Sandbox: cluster}.awaitReadable(job)
	e.must(cluster.RunPod(e.Context(), "uninstall", job.Spec.Template.Spec))
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	e.must(cluster.Client.Status().Update(e.Context(), job))
	e.must(<-done)
}

// landscape returns every object that healthgate may touch, less what any write changes.
func (e env) landscape() string {
	e.Helper()
	var list unstructured.UnstructuredList
	e.must(list.UnmarshalJSON([]byte(e.kubectl(0, "", "get", "-A", "-o", "json", "managedresources,shoots,controlplanes,clusters.extensions.gardener.cloud,"+
		"machinehealthchecks.cluster.x-k8s.io,machinehealthchecks.machine.openshift.io,machinedeployments.machine.sapcloud.io"))))
	for _, obj := range list.Items {
		obj.SetResourceVersion("")
		obj.SetGeneration(0)
		if conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions"); len(conditions) == 0 {
			unstructured.RemoveNestedField(obj.Object, "status", "conditions")
		}
		if status, _, _ := unstructured.NestedMap(obj.Object, "status"); len(status) == 0 {
			delete(obj.Object, "status")
		}
	}
	text, err := yaml.Marshal(list.Items)
	e.must(err)
	return string(text)
}

func TestUninstallTakesBackAllThatItWroteAndNothingElse(t *testing.T) {
	e := withAPIsOnly.takeTurn(t)
	e.create(e.deployment("api", "1"))
	e.patch(e.managedResource(), `{"metadata":{"annotations":{"other":"kept"}}}`)
	e.kubectl(0, "", "patch", "mr/addon", "--subresource=status", "--type=merge", "-p", `{"status":{"conditions":[{"type":"Theirs",
		"status":"True","reason":"Checked","message":"theirs","lastTransitionTime":"2026-01-01T00:00:00Z","lastUpdateTime":"2026-01-01T00:00:00Z"}]}}`)
	controlPlane := &extensionsv1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "a"}}
	controlPlane.Spec.Type = "demo"
	e.must(e.Client.Create(t.Context(), controlPlane))
	seed := e.register("a")
	var upgrading []machines
	for _, p := range []platform{openShift{}, clusterAPI{version: "v1beta2"}, gardener{}} {
		m := machines{e.in(t), p}
		m.install(m.env)
		m.put(m.pausable(m.env, "a"))
		m.patch(m.put(m.pausable(m.env, "manual")), m.pausedByHand())
		m.patch(m.put(m.pausable(m.env, "opted-out")), `{"metadata":{"annotations":{"healthgate.dev/never-pause":"true"}}}`)
		m.start(m.env, 1)
		upgrading = append(upgrading, m)
	}
	before := e.landscape()

	leaveTraces := func(seedConditions ...gardencorev1beta1.ConditionType) {
		policy, check := noGrace, deploymentCheck(e.ns, "csi")
		check.AttachTo.Kind, policy.Remediation.GardenerMachines = "ControlPlane", true
		policy.Checks = []v1alpha1.Check{check}
		e.must(e.SetPolicy(t.Context(), policy))
		seed.reportSeed("True", seedConditions...)
		e.kubectl(0, "", "healthgate", "override", "mr/addon", "--reason=a")
		// Gardener's upgrade is known only by the versions that were noted before it.
		e.kubectl(0, "", "annotate", "--overwrite", "clusters.extensions.gardener.cloud/"+upgrading[2].ns, `healthgate.dev/settled-versions={"pool-a":"older"}`)
		for _, m := range upgrading {
			m.awaitState(paused, m.parse(m.pausable(m.env, "a")))
		}
		e.eventually(func() error {
			now := e.landscape()
			for _, trace := range []string{workloadsHealthy, dependenciesHealthy, "UpgradeAllowed", "healthgate.dev/health", "healthgate.dev/seed-conditions", "healthgate.dev/settled-versions"} {
				if !strings.Contains(now, trace) {
					return fmt.Errorf("nothing has %s", trace)
				}
			}
			return nil
		})
	}
	expectClean := func() {
		t.Helper()
		e.expectNoWebhooks()
		if diff := cmp.Diff(before, e.landscape()); diff != "" {
			t.Fatal(diff)
		}
	}

	// By hand, with the server dead and failing closed.
	e.must(sandbox.WithValues("failClosed: true")(e.Sandbox, t.Context()))
	e.must(e.AddHealthgate(t.Context()))
	leaveTraces("GardenletReady")
	e.must(e.Healthgate.Stop())
	e.expectFailsClosed()
	e.patch(e.managedResource(), `{"metadata":{"annotations":{"healthgate.dev/rollout":"{}"}}}`)
	if output := e.kubectl(0, "", "healthgate", "uninstall"); !strings.HasPrefix(output, `HealthGatePolicy "default": turned off`) {
		t.Errorf("the kill switch is not first:\n%s", output)
	}
	expectClean()
	if again := e.kubectl(0, "", "healthgate", "uninstall", "-o", "json"); again != "[]\n" {
		t.Errorf("a second run did this: %s", again)
	}

	// By Helm, with the account's own rights and the server running.
	e.must(e.StartHealthgate(t.Context(), e.Healthgate.Port))
	leaveTraces("Custom")
	e.helmUninstall(e.Sandbox)
	expectClean()
	if err := e.Client.Get(t.Context(), client.ObjectKey{Namespace: sandbox.HealthgateNamespace, Name: "healthgate"}, &corev1.ServiceAccount{}); err == nil {
		t.Error("the account is still there")
	}
}
