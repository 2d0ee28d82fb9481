package e2e

import (
	"encoding/json"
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
