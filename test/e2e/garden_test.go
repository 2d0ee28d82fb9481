package e2e

import (
	"fmt"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// withGarden has Gardener's usual admission plugins and its controller manager.
var withGarden = &sharedSandbox{name: "with-garden", keepsHealthgate: true, parts: []sandbox.Part{
	(*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddGarden, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddHealthgate,
}}

// inProject gives the test the namespace of a new Project in a real garden, where healthgate runs under that policy.
func inProject(t *testing.T, policy v1alpha1.PolicySpec) env {
	t.Helper()
	e := withGarden.takeTurn(t)
	e.must(e.SetPolicy(t.Context(), policy))
	var err error
	e.ns, err = e.AddProject(t.Context(), fmt.Sprint("e2e-", namespaces.Add(1)))
	e.must(err)
	return e
}

// quietShoot creates a Shoot that Gardener maintains only when asked to.
func (e env) quietShoot(name string) *gardencorev1beta1.Shoot {
	e.Helper()
	shoot := fixture.QuietShoot(e.ns, name)
	e.must(e.Client.Create(e.Context(), shoot))
	return shoot
}

// awaitShoot reads the Shoot anew until it is as wanted.
func (e env) awaitShoot(shoot *gardencorev1beta1.Shoot, what string, is func() bool) {
	e.Helper()
	key := client.ObjectKeyFromObject(shoot)
	e.eventually(func() error {
		*shoot = gardencorev1beta1.Shoot{} // Decoding would keep what the stored one has lost.
		if e.must(e.Client.Get(e.Context(), key, shoot)); !is() {
			return fmt.Errorf("Shoot %q is not %s: %s", key.Name, what, shoot.Status.String())
		}
		return nil
	})
}

// askGardener sets the annotation by which an owner asks for an operation.
func (e env) askGardener(shoot *gardencorev1beta1.Shoot, operation string) {
	e.Helper()
	e.expectAdmitted(e.patch(shoot, fmt.Sprintf(`{"metadata":{"annotations":{"gardener.cloud/operation":%q}}}`, operation)))
}

func TestTheGardenRunsItsUsualAdmissionPlugins(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	create := func(change func(*gardencorev1beta1.Shoot)) error {
		shoot := fixture.Shoot(sandbox.DemoNamespace, "a")
		change(shoot)
		return e.Client.Create(t.Context(), shoot, client.DryRunAll)
	}
	for _, version := range []string{"1.34.1", "1.34.2", "1.35.0"} {
		for _, image := range []string{"2.0.0", "2.1.0"} {
			e.must(create(func(s *gardencorev1beta1.Shoot) {
				s.Spec.Kubernetes.Version, s.Spec.Provider.Workers[0].Machine.Image.Version = version, &image
			}))
		}
	}
	for refusal, change := range map[string]func(*gardencorev1beta1.Shoot){
		"Project":                        func(s *gardencorev1beta1.Shoot) { s.Namespace = "default" },
		`"other" not found`:              func(s *gardencorev1beta1.Shoot) { s.Spec.CredentialsBindingName = new("other") },
		`Unsupported value: "1.34.3"`:    func(s *gardencorev1beta1.Shoot) { s.Spec.Kubernetes.Version = "1.34.3" },
		`Unsupported value: "small"`:     func(s *gardencorev1beta1.Shoot) { s.Spec.Provider.Workers[0].Machine.Type = "small" },
		"non-registered networking type": func(s *gardencorev1beta1.Shoot) { s.Spec.Networking.Type = new("x") },
	} {
		e.expectText(fmt.Sprint(create(change)), refusal)
	}

	shoot := e.quietShoot("a")
	e.patch(shoot, `{"metadata":{"annotations":{"confirmation.gardener.cloud/deletion":null}}}`)
	e.expectText(fmt.Sprint(e.Client.Delete(t.Context(), shoot)), "confirmation.gardener.cloud/deletion")
}
