package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// shown returns what a command of the plugin prints, with single blanks.
func (e env) shown(exitCode int, args ...string) string {
	e.Helper()
	output := e.kubectl(exitCode, "", append([]string{"healthgate"}, args...)...)
	e.Log("\n" + output)
	return strings.Join(strings.Fields(output), " ")
}

// warnOfPods plays the kubelet, which the sandbox lacks.
func (e env) warnOfPods(message string) {
	e.Helper()
	var pods corev1.PodList
	e.must(e.target().Client.List(e.Context(), &pods, client.InNamespace(e.ns)))
	for _, pod := range pods.Items {
		e.must(e.target().Client.Create(e.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: pod.Name}, InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: e.ns, Name: pod.Name},
			Type: corev1.EventTypeWarning, Reason: "BackOff", Message: message, LastTimestamp: metav1.Now(),
		}))
	}
}

func TestStatusAndDescribeNameTheCauseInTheSeedAndInAShoot(t *testing.T) {
	e := onShared(t, shortGrace)
	inSeed, inShoot := e, e.in(t).forShoot()
	for _, c := range []env{inSeed, inShoot} {
		c.shipAndSettle(c.deployment("dns", "1"))
		c.expectAdmitted(c.rollOut(c.deployment("dns", "broken")))
	}
	release := e.awaitRelease("broken", func(r releaseRow) bool { return r.Broken == 2 })
	for _, c := range []env{inSeed, inShoot} {
		c.warnOfPods("it keeps failing")
		c.expectText(c.shown(1, "status", "mr/addon"), "Pod dns-", "Container main Image registry.example/dns:broken Reason CrashLoopBackOff", "Warning BackOff on Pod/dns-",
			"it keeps failing", "Deployment/dns registry.example/dns:broken (ran before: registry.example/dns:1)", release.Name+" Unproven 0 0 2 Broken")
	}
	e.expectText(inShoot.shown(1, "status", "mr/addon"), ", in the shoot")
	described := e.shown(0, "releases", "describe", release.Name)
	e.expectText(described, "x] 0 proven, 2 broken", "Broken "+inSeed.ns+" addon", "Broken "+inShoot.ns+" addon")
	if strings.Count(described, `registry.example/dns:1 CrashLoopBackOff (pod "dns-`) != 2 {
		t.Error("not both clusters have a cause and what they ran before")
	}
}

func TestStatusNamesWhoSetAnOverrideHoweverTheyDidIt(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.shipAndSettle(e.deployment("api", "1"))
	e.shoot(gardencorev1beta1.ShootEveryNodeReady)
	as := func(user string, args ...string) {
		e.kubectl(0, "", append(args, "--as", user, "--as-group", "system:masters")...)
	}
	until := v1alpha1.AnnotationOverrideUntil + "=" + time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	for object, exitCode := range map[string]int{"mr/addon": 0, "shoot/a": 1} {
		as("alice", "annotate", object, until, v1alpha1.AnnotationOverrideReason+"=a")
		e.expectText(e.shown(exitCode, "status", object), `Set by "alice"`)

		record := e.kubectl(0, "", "get", object, "-o", `jsonpath={.metadata.annotations.healthgate\.dev/override-by}`)
		as("bob", "annotate", "--overwrite", object, v1alpha1.AnnotationOverrideBy+"="+strings.Replace(record, "alice", "carol", 1))
		e.expectText(e.shown(exitCode, "status", object), `Set by "alice"`)

		as("bob", "healthgate", "override", object, "--reason", "b")
		e.expectText(e.shown(exitCode, "status", object), `Reason "b" Set by "bob"`)

		e.expectText(e.shown(0, "override", object, "--lift"), "is lifted")
		if left := e.kubectl(0, "", "get", object, "-o", "jsonpath={.metadata.annotations}"); strings.Contains(left, "override") {
			t.Errorf("%s still has %s", object, left)
		}
	}

	as("dave", "annotate", "mr/addon", "resources.gardener.cloud/ignore=true", until, v1alpha1.AnnotationOverrideReason+"=c")
	e.expectText(e.shown(0, "status", "mr/addon"), `Set by "dave"`)
	e.kubectl(0, "", "annotate", "mr/addon", "resources.gardener.cloud/ignore-")
}

func TestStatusSaysWhatOnlyTheUserCanRead(t *testing.T) {
	e := onShared(t, syncingEvery(time.Second))
	// The chart grants no right on this kind.
	e.create(reportingKind("private.example", "Gadget", "gadgets"), manifest("private.example/v1", "Gadget", e.ns, "g", ""))
	e.awaitApplied()
	e.awaitCondition(v1alpha1.ConditionCustomResourcesHealthy, "True", "may not read Gadget.private.example")
	e.expectText(e.shown(0, "status", "mr/addon"), "The server cannot read all that you can", "may not read Gadget.private.example")
}

func TestStatusShowsWhatAnotherPolicyWouldHold(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{Mode: v1alpha1.ModeWarn})
	e.patch(e.shoot(gardencorev1beta1.ShootEveryNodeReady), `{"metadata":{"labels":{"team":"red"}}}`)
	const enforcing = "{apiVersion: healthgate.dev/v1alpha1, kind: HealthGatePolicy, metadata: {name: default}, spec: {mode: enforce}}"
	e.expectText(e.shown(1, "status", "-l", "team=red"), "Shoot/a Unhealthy 30m no 1.")
	e.expectText(e.kubectl(1, enforcing, "healthgate", "status", "-l", "team=red", "--policy", "-"), "yes", "unhealthy-upgrade")
	e.expectText(e.shown(0, "status", "-l", "team=blue"), "Nothing found.")
}

func TestAWatchFollowsAFaultAndEndsOnAnInterrupt(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.shipAndSettle(e.deployment("api", "1"))
	cmd := exec.CommandContext(t.Context(), e.Path("kubectl-healthgate"), "status", "--watch", "-o", "json", "-n", e.ns, "--kubeconfig", e.Kubeconfig, "--cache-dir", t.TempDir())
	output, err := cmd.StdoutPipe()
	e.must(err)
	e.must(cmd.Start())
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	lines := bufio.NewScanner(output)
	await := func(state string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), fmt.Sprintf(`"state":%q`, state)) {
				return
			}
		}
		t.Fatalf("the watch ended before it showed %s: %v", state, errors.Join(lines.Err(), cmd.Wait()))
	}
	await("Healthy")
	e.crash("api")
	await("Unhealthy")
	e.must(cmd.Process.Signal(os.Interrupt))
	e.must(cmd.Wait())
}
