package e2e

import (
	"fmt"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

func (e env) settingsNamed(name, value string) string {
	return manifest("v1", "ConfigMap", e.ns, name, "data: {value: "+value+"}")
}

func released(manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  annotations: {resources.gardener.cloud/mode: Ignore}\n", 1)
}

// applyNeighbour creates a second ManagedResource, "other", and waits for the resource manager.
func (e env) applyNeighbour(documents ...string) *outcome {
	e.Helper()
	other := fixture.ManagedResource(e.ns, "other", e.writeSecret(documents...))
	o := e.send(func(c client.Client) error { return c.Create(e.Context(), other) })
	e.eventually(func() error {
		e.must(e.Client.Get(e.Context(), e.key(other.Name), other))
		if c := applied(other); c.Status != "True" {
			return fmt.Errorf("the other is not applied: %s", c.Message)
		}
		return nil
	})
	return o
}

// expectShared looks at the seed's ConfigMap "shared".
func (e env) expectShared(value, owner string) {
	e.Helper()
	var shared corev1.ConfigMap
	e.must(e.Client.Get(e.Context(), e.key("shared"), &shared))
	if shared.Data["value"] != value || shared.Annotations[resourcesv1alpha1.OriginAnnotation] != e.ns+"/"+owner {
		e.Errorf("want %q from %q, got %v with %v", value, owner, shared.Data, shared.Annotations)
	}
}

func TestConflictsOfOwnershipHappenAsForetold(t *testing.T) {
	toSeed := func(e env, documents ...string) string {
		return fmt.Sprintf(`{"spec":{"class":"seed","keepObjects":true,"secretRefs":[{"name":%q}]}}`, e.writeSecret(documents...))
	}
	onShared(t, v1alpha1.PolicySpec{}).play(map[string]func(env){
		"a change of class deletes a namesake": func(e env) {
			e = e.forShoot()
			e.applyQuietly(e.settingsNamed("shared", "shoot"))
			e.kubectl(0, e.settingsNamed("shared", "seed"), "create", "-f", "-")
			awaitLoss := e.watchForLoss("shared")
			e.expectOneDenial(e.forceThrough(toSeed(e, e.settingsNamed("own", "a"))), "ownership-conflict", `ConfigMap "shared"`)
			awaitLoss()
		},
		"and spares one that is released": func(e env) {
			e = e.forShoot()
			e.applyQuietly(e.settingsNamed("shared", "shoot"), e.settingsNamed("only-there", "a"))
			e.expectAdmitted(e.applyNeighbour(e.settingsNamed("shared", "seed")))
			e.expectAdmitted(e.patch(e.managedResource(), toSeed(e, released(e.settingsNamed("shared", "shoot")))))
			e.awaitApplied()
			e.expectShared("seed", "other")
		},
		"dropping deletes another's object": func(e env) {
			e.applyQuietly(e.settingsNamed("own", "a"), e.settingsNamed("shared", "equal"))
			e.expectAdmitted(e.applyNeighbour(e.settingsNamed("shared", "equal")))
			awaitLoss := e.watchForLoss("shared")
			o := e.forceRollOut(e.settingsNamed("own", "a"))
			e.expect(o, "", "ownership-conflict")
			e.expectText(o.text(), `deletes ConfigMap "shared", which belongs to ManagedResource "other"`)
			awaitLoss()
		},
		"adding overwrites another's object": func(e env) {
			e.applyQuietly(e.settingsNamed("own", "a"))
			e.expectAdmitted(e.applyNeighbour(e.settingsNamed("shared", "theirs")))
			e.expect(e.forceRollOut(e.settingsNamed("own", "a"), e.settingsNamed("shared", "mine")), "", "ownership-conflict")
			e.awaitApplied()
			e.expectShared("mine", addon)
		},
		"a hand-over loses nothing": func(e env) {
			e.applyQuietly(e.settingsNamed("own", "a"), e.settingsNamed("shared", "mine"))
			e.expectAdmitted(e.rollOut(e.settingsNamed("own", "a"), released(e.settingsNamed("shared", "mine"))))
			e.expectAdmitted(e.applyNeighbour(e.settingsNamed("shared", "theirs")))
			e.awaitApplied()
			e.updateQuietly(e.settingsNamed("own", "a"))
			e.expectShared("theirs", "other")
		},
		"an object that was kept is free to take": func(e env) {
			e.applyQuietly(e.settingsNamed("own", "a"), strings.Replace(released(e.settingsNamed("shared", "mine")), "mode: Ignore", "keep-object: 'true'", 1))
			e.updateQuietly(e.settingsNamed("own", "a"))
			e.expectShared("mine", addon)
			e.expectAdmitted(e.applyNeighbour(e.settingsNamed("shared", "theirs")))
			e.expectShared("theirs", "other")
		},
	})
}
