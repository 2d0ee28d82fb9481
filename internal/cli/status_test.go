package cli

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/generated"
)

// incident returns testdata/incident.yaml, with each text replaced by the next.
func incident(replacements ...string) string {
	manifests := read("internal/cli/testdata/incident.yaml")
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(manifests, replacements[i]) {
			panic("the incident has no " + replacements[i])
		}
	}
	return strings.NewReplacer(replacements...).Replace(manifests)
}

// expectWords ignores spacing. A part that starts with ! must be absent.
func expectWords(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		words, unwanted := strings.CutPrefix(part, "!")
		if strings.Contains(strings.Join(strings.Fields(output), " "), words) == unwanted {
			t.Errorf("want %s in:\n%s", part, output)
		}
	}
}

func TestAnIncidentAsItIsShown(t *testing.T) {
	api := newSmallAPI(t, incident())
	var shown strings.Builder
	for _, command := range []string{"status -A", "status mr/addon", "status shoot/web", "releases describe addon-0a1b2c3d4e", "status mr/addon -o json", "releases describe addon-0a1b2c3d4e -o json"} {
		fmt.Fprintf(&shown, "$ kubectl healthgate %s\n%s\n", command, api.run(exitNegative, strings.Fields(command)...))
	}
	generated.File(t, "testdata/incident.golden", shown.String())
}

func TestStatusSaysWhatItCouldNotReadOfACause(t *testing.T) {
	api := newSmallAPI(t, incident())
	api.forbid("events")
	expectWords(t, api.run(exitNegative, "status", "mr/addon"), "Pod worker-5d9f-x2", "Not known Events could not be read: the API server answered 403", "!Event none")
}

func TestTheCauseInAShootIsReadThroughItsPublicAddress(t *testing.T) {
	shoot, insideTheSeed := newSmallAPI(t, incident()), httptest.NewServer(nil)
	insideTheSeed.Close()
	kubeconfig := func(name, server string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {kubeconfig: %q}}`, name,
			fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: a, clusters: [{name: a, cluster: {server: %q}}], contexts: [{name: a, context: {cluster: a}}]}`, server))
	}
	seed := newSmallAPI(t, incident("class: seed, ", ""), kubeconfig("gardener", shoot.URL), kubeconfig("gardener-internal", insideTheSeed.URL))
	seed.forbid("deployments", "pods", "events")
	expectWords(t, seed.run(exitNegative, "status", "mr/addon"), `"worker" in namespace "a", in the shoot Pod worker-5d9f-x2`, "Warning BackOff", "!cannot read",
		"Logs with the shoot's kubeconfig: kubectl logs")

	seed.forbid("secrets")
	expectWords(t, seed.run(exitNegative, "status", "mr/addon"), `addon": Unhealthy for 30m`, "Held by", "!Cause:",
		`You cannot read all that the server can. It last wrote: WorkloadsHealthy Unhealthy Deployment "worker"`)
	expectWords(t, seed.run(exitNegative, "releases", "describe", "addon-0a1b2c3d4e"), `worker:1 the server says: Deployment "worker"`)
}

func TestStatusSaysWhenTheServerCannotRead(t *testing.T) {
	const stored = `status: "False"
    reason: HealthGateUnhealthy
    message: 'Deployment "worker" in namespace "a": 0 of 2 replicas available'`
	for written, held := range map[string]string{
		"status: Unknown\n    reason: HealthGateCouldNotCheck\n    message: the shoot does not answer":             "Not held",
		"status: \"False\"\n    reason: HealthGateUnhealthy\n    message: none is up (its pods could not be read)": "Held by",
	} {
		output := newSmallAPI(t, incident(stored, written)).run(exitNegative, "status", "mr/addon")
		expectWords(t, output, "The server cannot read all that you can", written[strings.LastIndex(written, ": ")+2:], held, "Pod worker-5d9f-x2", "!for 0s")
	}
}

func TestStatusTakesASelectorAndAPolicy(t *testing.T) {
	api := newSmallAPI(t, incident(
		"metadata: {name: default}", "metadata: {name: default}\nspec: {mode: warn}",
		"  technicalID:", "  constraints: [{type: UpgradeAllowed, status: \"True\"}]\n  technicalID:"))
	expectWords(t, api.run(exitNegative, "status", "-A", "-l", "team=red"), "ManagedResource/addon Unhealthy 30m no", "!Shoot/", "!SEED", "!Healthy")
	expectWords(t, api.run(exitNegative, "status", "-l", "team in (blue)"), "Shoot/web Unhealthy 60m no 1.35.2 north", "!ManagedResource/")

	file := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(file, []byte("{apiVersion: healthgate.dev/v1alpha1, kind: HealthGatePolicy, metadata: {name: default}, spec: {mode: enforce}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	expectWords(t, api.run(exitNegative, "status", "--policy", file), "addon Unhealthy 30m yes", "Shoot/web Unhealthy 60m yes", "!note:")
	expectWords(t, api.run(exitNegative, "status", "mr/addon", "--policy", file), "Held by", "addon-0a1b2c3d4e Bad")
	expectWords(t, api.run(exitBadInput, "status", "-l", "team in"), `--selector "team in"`)
	expectWords(t, api.run(exitBadInput, "status", "mr/addon", "-l", "a=b"), "without -A or -l")
}

// overrideBy returns the annotations of an override that the webhook has seen, for the object with the UID 1.
func overrideBy(user, reason string) map[string]string {
	annotations := map[string]string{v1alpha1.AnnotationOverrideUntil: "2026-03-01T13:00:00Z", v1alpha1.AnnotationOverrideReason: reason}
	annotations[v1alpha1.AnnotationOverrideBy] = gate.RecordSetter(&metav1.ObjectMeta{UID: "1"}, &metav1.ObjectMeta{Annotations: annotations}, user, acceptance.Now.Add(-5*time.Minute))
	return annotations
}

func TestStatusShowsAnOverrideUntilItIsLifted(t *testing.T) {
	const health = "    healthgate.dev/health: unhealthy\n"
	annotations := health
	for key, value := range overrideBy("alice", "incident 42") {
		annotations += fmt.Sprintf("    %s: %q\n", key, value)
	}
	api := newSmallAPI(t, incident(health, annotations))
	expectWords(t, api.run(exitNegative, "status", "mr/addon"), `Override: every rule only warns Until 2026-03-01T13:00:00Z Reason "incident 42" Set by "alice", 5m ago`)
	expectWords(t, api.run(exitNegative, "status", "mr/addon", "--now", "2026-03-01T14:00:00Z"), "Override: does not count, since it has ended")

	t.Log("No webhook sees this change, so the record is of another override.")
	api.run(exitFine, "override", "mr/addon", "--reason", "another")
	expectWords(t, api.run(exitNegative, "status", "mr/addon"), "Set by not on record", "!alice")

	api.put(fmt.Sprintf(`{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Cluster, metadata: {name: a},
		spec: {shoot: {metadata: {name: web, namespace: garden-demo, uid: "1", annotations: %s}}}}`, must(json.Marshal(overrideBy("bob", "more nodes")))))
	expectWords(t, api.run(exitFine, "override", "mr/addon", "--lift"), "the override is lifted", "override shoot/web -n garden-demo --lift",
		"annotate shoot/web -n garden-demo gardener.cloud/operation=reconcile")
	expectWords(t, api.run(exitFine, "override", "mr/addon", "--lift", "-o", "json"), `"lifted": false`)
	expectWords(t, api.run(exitNegative, "status", "mr/addon"), `Override on Shoot "garden-demo/web"`, `Set by "bob"`, "!Override:", "Last rollout on record")
	expectWords(t, api.run(exitBadInput, "override", "mr/addon", "--lift", "--for", "1h"), "[for lift]")
	expectWords(t, api.run(exitBadInput, "override", "mr/gone", "--lift"), "not found")
}

func TestLiftingAShootsOverrideSaysWhenItsSeedFollows(t *testing.T) {
	api := newSmallAPI(t, incident())
	expectWords(t, api.run(exitFine, "override", "shoot/web", "--lift"), "there is no override", "!note:")
	api.run(exitFine, "override", "shoot/web", "--reason", "more nodes")
	expectWords(t, api.run(exitFine, "override", "shoot/web", "--lift"), "is lifted", "kubectl annotate shoot/web -n a gardener.cloud/operation=reconcile")
}

func TestAnOverrideWithoutARecordNamesItsClient(t *testing.T) {
	api := newSmallAPI(t, incident("  annotations:\n", `  managedFields:
  - {manager: gardenlet, fieldsV1: {"f:spec": {}}}
  - {manager: kubectl-annotate, fieldsV1: {"f:metadata": {"f:annotations": {"f:healthgate.dev/override-until": {}}}}}
  annotations:
    healthgate.dev/override-until: "2026-03-01T13:00:00Z"
`))
	expectWords(t, api.run(exitNegative, "status", "mr/addon"), "override-reason is missing", `the client called itself "kubectl-annotate"`, "Held by")
}

func TestWhatRanBeforeIsWhatTheImageReplaced(t *testing.T) {
	s := newRecordingSeed(t)
	expect := func(image, want string) {
		t.Helper()
		if got := strings.Join(ranBefore(s.addon(demoShoot), "Deployment/dns", image, ""), " "); got != want {
			t.Errorf("before %s: got %q, want %q", image, got, want)
		}
	}
	withSidecar := func(tag, sidecar string) string {
		return strings.Replace(dnsManifest(tag), "containers: [", "containers: [{name: side, image: 'side:"+sidecar+"'}, ", 1)
	}
	s.ship(demoShoot, "True", dnsManifest("1"))
	s.ship(demoShoot, "True", withSidecar("2", "1"))
	expect("side:1", "")
	s.ship(demoShoot, "True", withSidecar("2", "2"))
	expect("registry.example/dns:2", "registry.example/dns:1")

	s.ship(demoShoot, "False", withSidecar("a", "2"))
	s.ship(demoShoot, "False", withSidecar("b", "2"))
	s.expect(s.rollback(0), exitFine)
	expect("registry.example/dns:2", "registry.example/dns:b")
}
