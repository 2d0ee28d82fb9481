package e2e

import (
	"encoding/json"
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
	e.expectText(e.rollOut(invalid...).denial, result.Findings[0].Message, "spec.ports[0].port is invalid (must be between 1 and 65535, inclusive)")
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
	if !regexp.MustCompile(`^NAMESPACE +OBJECT +STATE +SINCE +HELD +WHY
\S+ +Shoot/a +Unhealthy +30m +yes +unhealthy-upgrade: .*EveryNodeReady.*
\S+ +ManagedResource/addon +Unhealthy +\d+s +yes +unhealthy-rollout: Deployment "worker".*0 of 2 replicas available.
\S+ +ManagedResource/a-fine-one +Healthy +\d+s +no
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
