package e2e

import (
	"errors"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

func (e env) asDocument(obj client.Object) string {
	e.Helper()
	encoded, err := yaml.Marshal(obj)
	e.must(err)
	return "---\n" + string(encoded)
}

func TestCheckAsksGardenerInADryRun(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	// The file has none of the fields that Gardener fills in.
	file := func(name, version string) string {
		shoot := fixture.QuietShoot(e.ns, name)
		shoot.Spec.Kubernetes.Version = version
		return e.asDocument(shoot)
	}
	check := func(exitCode int, update string, args ...string) string {
		t.Helper()
		return e.kubectl(exitCode, update, append([]string{"healthgate", "check", "-f", "-"}, args...)...)
	}
	e.quietShoot("created")
	e.kubectl(0, file("applied", fixture.Version), "apply", "-f", "-")
	e.kubectl(0, file("server-side", fixture.Version), "apply", "--server-side", "--field-manager=flux", "-f", "-")

	for _, name := range []string{"created", "applied", "server-side"} {
		if output := check(0, file(name, fixture.NextMinor)); strings.Contains(output, "server-dry-run") {
			t.Errorf("a sound upgrade gets:\n%s", output)
		}
		e.expectText(check(1, file(name, "1.36.0")), "deny  server-dry-run", "cannot skip a minor version")
	}
	e.expectText(check(1, file("created", "1.36.0")+file("new", fixture.Version)), "1 denied, 1 allowed")
	e.expectText(check(0, file("created", "1.36.0"), "--server-dry-run=false"), "allowed")

	e.kubectl(0, "", "create", "role", "reader", "--verb=get,list", "--resource=shoots.core.gardener.cloud")
	e.kubectl(0, "", "create", "rolebinding", "reader", "--role=reader", "--user=ci")
	e.eventually(func() error {
		if output, exitCode, err := e.Kubectl(t.Context(), "", "get", "shoot/created", "--as=ci", "-n", e.ns); exitCode != 0 || err != nil {
			return errors.Join(errors.New(output), err)
		}
		return nil
	})
	e.expectText(check(0, file("created", "1.36.0"), "--as=ci"), "warn  server-dry-run", `User "ci" cannot patch`)

	var shoots gardencorev1beta1.ShootList
	e.must(e.Client.List(t.Context(), &shoots, client.InNamespace(e.ns)))
	for _, shoot := range shoots.Items {
		if shoot.Name == "new" || shoot.Spec.Kubernetes.Version != fixture.Version {
			t.Errorf("Shoot %q was written", shoot.Name)
		}
	}
}

func TestTheDryRunOfCheckMindsThatNoSecretIsStored(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{Rules: map[v1alpha1.RuleID]v1alpha1.Mode{v1alpha1.RuleSecretMissing: v1alpha1.ModeEnforce}})
	e.ship(e.deployment("api", "1"))
	stored := e.managedResource()

	if output := e.kubectl(0, e.updateFile(e.deployment("api", "2")), "healthgate", "check", "-f", "-"); !strings.HasSuffix(output, ": allowed\n") {
		t.Errorf("a sound update gets:\n%s", output)
	}
	edited := fixture.Secret(e.ns, addon, e.deployment("api", "S3CR3T"))
	edited.Name = stored.Spec.SecretRefs[0].Name
	output := e.kubectl(1, e.asDocument(edited), "healthgate", "check", "-f", "-")
	if e.expectText(output, "deny  server-dry-run", "data cannot be changed"); strings.Contains(output, "S3CR3T") {
		t.Errorf("the payload is in:\n%s", output)
	}
	if secrets := e.kubectl(0, "", "get", "secrets", "-o", "name"); strings.Count(secrets, "\n") != 1 || e.managedResource().Generation != stored.Generation {
		t.Errorf("something was written; the Secrets are %s", secrets)
	}
}
