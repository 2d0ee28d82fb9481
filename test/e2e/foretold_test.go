package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// forceThrough makes an update twice: as a dry run, whose outcome it returns, and then for real in the mode audit.
func (e env) forceThrough(patch string) *outcome {
	e.Helper()
	foretold := e.patch(e.managedResource(), patch, client.DryRunAll)
	e.labelNamespace(v1alpha1.LabelMode, string(v1alpha1.ModeAudit))
	e.expectAdmitted(e.patch(e.managedResource(), patch))
	return foretold
}

func (e env) forceRollOut(documents ...string) *outcome {
	e.Helper()
	return e.forceThrough(pointTo(e.writeSecret(documents...)))
}

// applyQuietly creates the ManagedResource, and waits for the resource manager.
func (e env) applyQuietly(documents ...string) {
	e.Helper()
	e.expectAdmitted(e.create(documents...))
	e.awaitApplied()
}

func (e env) updateQuietly(documents ...string) {
	e.Helper()
	e.expectAdmitted(e.rollOut(documents...))
	e.awaitApplied()
}

// expectOneDenial also makes sure that no rule says the same twice.
func (e env) expectOneDenial(o *outcome, rule string, words ...string) {
	e.Helper()
	e.expect(o, rule, "")
	e.expectText(o.denial, words...)
	if strings.Count(o.denial, rule+": ") != 1 {
		e.Errorf("there is more than one finding:\n%s", o.denial)
	}
}

// awaitDefect waits until the resource manager has failed and healthgate's condition says why.
func (e env) awaitDefect(words ...string) {
	e.Helper()
	e.awaitCondition("ResourcesApplied", "False")
	e.awaitCondition(configurationValid, "False", words...)
}

// watchForLoss notes a ConfigMap of the seed, and returns a wait for its deletion. Its owner may soon create it anew.
func (e env) watchForLoss(name string) (await func()) {
	e.Helper()
	var before, now corev1.ConfigMap
	e.must(e.Client.Get(e.Context(), e.key(name), &before))
	return func() {
		e.Helper()
		e.eventually(func() error {
			if err := e.Client.Get(e.Context(), e.key(name), &now); err != nil || now.UID != before.UID {
				return client.IgnoreNotFound(err)
			}
			return fmt.Errorf("ConfigMap %q is still there", name)
		})
	}
}

// play runs the stories one after the other, each in a namespace of its own.
func (e env) play(stories map[string]func(env)) {
	for _, name := range slices.Sorted(maps.Keys(stories)) {
		e.Run(name, func(t *testing.T) { stories[name](e.in(t)) })
	}
}
