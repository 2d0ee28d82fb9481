package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

// updateFile returns a new Secret and the ManagedResource that points to it.
func (e env) updateFile(documents ...string) string {
	secret := fixture.Secret(e.ns, addon, documents...)
	secretYAML, err := yaml.Marshal(secret)
	e.must(err)
	mrYAML, err := yaml.Marshal(fixture.ManagedResource(e.ns, addon, secret.Name))
	e.must(err)
	return string(secretYAML) + "---\n" + string(mrYAML)
}

func TestCheckGivesTheWebhooksVerdictAndWritesNothing(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	invalid := []string{e.deployment("api", "1"), service(e.ns, "api", "{ports: [{port: 70000}]}")}

	e.expectText(e.kubectl(0, e.updateFile(e.deployment("api", "2")), "healthgate", "check", "-f", "-"), "allowed")
	var result struct{ Findings []struct{ Message string } }
	e.must(json.Unmarshal([]byte(e.kubectl(1, e.updateFile(invalid...), "healthgate", "check", "-f", "-", "-o", "json")), &result))
	if secrets := e.kubectl(0, "", "get", "secrets", "-o", "name"); strings.Count(secrets, "\n") != 1 || len(result.Findings) != 1 {
		t.Fatalf("want one Secret and one finding, got %s and %+v", secrets, result)
	}
	e.expectText(e.rollOut(invalid...).denial, result.Findings[0].Message, "spec.ports[0].port is invalid (must be from 1 to 65535)")
}

func TestAnOverrideLetsADeniedUpdateThrough(t *testing.T) {
	e := onShared(t, noGrace)
	e.ship(e.deployment("api", "1"), e.deployment("worker", "1"))
	e.crash("worker")
	update := []string{e.deployment("api", "2"), e.deployment("worker", "1")}
	e.expect(e.rollOut(update...), "unhealthy-rollout", "")

	const reason = `incident "42": 100% {"down"}`
	e.kubectl(0, "", "healthgate", "override", "mr/addon", "--for", "24h", "--reason", reason)
	if got := e.managedResource().Annotations[v1alpha1.AnnotationOverrideReason]; got != reason {
		t.Errorf("the reason became %s", got)
	}
	e.expectText(e.kubectl(0, e.updateFile(update...), "healthgate", "check", "-f", "-"), "an override holds")
	e.expect(e.rollOut(update...), "", "unhealthy-rollout")

	shoot := e.shoot(gardencorev1beta1.ShootAPIServerAvailable)
	e.kubectl(0, "", "healthgate", "override", "shoot/a", "--reason", reason)
	e.expect(e.patch(shoot, minorUpgrade), "", "unhealthy-node-roll unhealthy-upgrade")
}

func TestCommandsNameWhatIsWrong(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.ship(e.deployment("api", "1"))
	for _, c := range []struct {
		args     string
		exitCode int
		says     string
	}{
		{"health deploy/api Deployment.apps/api deployments.v1.apps/api node/sandbox", 0, "2 of 2 replicas available"},
		{"health deploy/gone", 1, "does not exist"},
		{"health nonsense/api", 2, `no kind "nonsense"`},
		{"health api", 2, "KIND/NAME"},
		{"override deploy/api --reason x", 2, "guards ManagedResources and Shoots"},
		{"override mr/gone --reason x", 2, "not found"},
		{"health deploy/api --as nobody", 2, "forbidden"},
	} {
		e.expectText(e.kubectl(c.exitCode, "", strings.Fields("healthgate "+c.args)...), c.says)
	}
}

func TestStatusListsTheWorstFirstAndShowsOneInFull(t *testing.T) {
	e := onShared(t, noGrace)
	e.ship(e.deployment("api", "1"), e.deployment("worker", "1"))
	e.must(e.Client.Create(t.Context(), fixture.ManagedResource(e.ns, "a-fine-one")))
	e.shoot(gardencorev1beta1.ShootEveryNodeReady)
	e.setChecks(deploymentCheck(e.ns, "api"))
	e.crash("worker")
	e.awaitAnnotation(e.managedResource(), "unhealthy")
	e.awaitAnnotation(fixture.ManagedResource(e.ns, "a-fine-one"), "healthy")

	table := e.kubectl(1, "", "healthgate", "status")
	t.Log("\n" + table)
	if !regexp.MustCompile(`^NAMESPACE +OBJECT +STATE +SINCE +HELD +VERSION +SEED +NEXT-MINOR +WHY
\S+ +Shoot/a +Unhealthy +30m +yes +1\.\d+\.\d+ +\S+ +no +unhealthy-upgrade: .*EveryNodeReady.*
\S+ +ManagedResource/addon +Unhealthy +\d+s +yes +- +- +- +unhealthy-rollout: Deployment "worker".*0 of 2 replicas available: pod "worker-\S+" is in CrashLoopBackOff .*
\S+ +ManagedResource/a-fine-one +Healthy +\d+s +no +- +- +-
$`).MatchString(table) {
		t.Error("that is not the table")
	}

	tree := e.kubectl(1, "", "healthgate", "status", "mr/addon")
	t.Log("\n" + tree)
	e.expectText(strings.Join(strings.Fields(tree), " "), "├─ DependenciesHealthy Healthy │ └─ api Healthy", "└─ Deployment/worker Unhealthy", "Held by unhealthy-rollout")

	e.kubectl(0, "", "healthgate", "override", "mr/addon", "--reason", "a test")
	var rows []struct {
		Kind, Namespace, Name string
		Held                  bool
	}
	e.must(json.Unmarshal([]byte(e.kubectl(1, "", "healthgate", "status", "mr", "-A", "-o", "json")), &rows))
	namespaces := map[string]bool{}
	for _, row := range rows {
		if namespaces[row.Namespace] = true; row.Kind != "ManagedResource" || row.Namespace == e.ns && row.Held {
			t.Errorf("got %+v", row)
		}
	}
	if !namespaces[e.ns] {
		t.Errorf("got only %v", namespaces)
	}
}

func TestApplyAndDiffFromAChartAndFromFiles(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	chart := []string{addon, "--chart", filepath.Join(programs.Root, "examples", "chart")}
	run := func(exitCode int, stdin, command string, args ...string) string {
		t.Helper()
		output := e.kubectl(exitCode, stdin, append([]string{"healthgate", command}, args...)...)
		t.Log(output)
		return output
	}
	e.expectText(run(0, "", "apply", append(chart, "--class=seed", "--dry-run=server")...), "created (server dry run)")
	if written := e.payloadSecrets(); len(written) > 0 {
		t.Fatalf("the dry run wrote %v", written)
	}
	e.expectText(run(0, "", "apply", append(chart, "--class=seed", "--wait")...), "created", "Deployment/addon: Healthy, 2 of 2 replicas available", `addon" healthy`)

	e.expectText(run(0, "", "diff", chart...), "No object changes.", "allowed")
	if scaled := run(0, "", "diff", append(chart, "--set", "replicas=3")...); !strings.Contains(scaled, "spec.replicas: 2 -> 3") || strings.Contains(scaled, "restart") {
		t.Error("scaling restarts nothing")
	}
	e.expectText(run(0, "", "diff", append(chart, "--set", "images.web=registry.example/web:2")...), "whose pods would restart", `-> "registry.example/web:2"`)
	e.expectText(run(1, "", "diff", append(chart, "--set", "replicas=-1")...), "denied", "object-invalid")
	for _, more := range []string{"--dry-run=server", "--dry-run=none"} {
		e.expectText(run(1, "", "apply", append(chart, "--set", "replicas=-1", more)...), "object-invalid", "spec.replicas")
	}

	secret := func(value string) string {
		return manifest("v1", "Secret", e.ns, "s", "stringData: {password: "+value+"}")
	}
	e.expectText(run(0, secret("S3CR3T-1"), "diff", addon, "-f", "-"), `added   Secret "`, `removed Deployment "`)
	run(0, secret("S3CR3T-1"), "apply", addon, "-f", "-")
	for _, format := range []string{"", "json"} {
		if output := run(0, secret("S3CR3T-2"), "diff", addon, "-f", "-", "-o", format); strings.Contains(output, "S3CR3T") || !strings.Contains(output, "stringData.password") {
			t.Error("the value is not masked")
		}
	}
	if class := e.managedResource().Spec.Class; class == nil {
		t.Error("the class was not kept")
	}
}
