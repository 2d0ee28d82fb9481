package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// gadgets returns a CRD in a group of the test's own. The last version is stored.
func (e env) gadgets(versions ...string) string {
	spec := fmt.Sprintf("spec:\n  group: %s.example\n  scope: Namespaced\n  names: {kind: Gadget, plural: gadgets}\n  versions:", e.ns)
	for i, version := range versions {
		spec += fmt.Sprintf("\n  - {name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}, colour: {type: string}}}}}",
			version, i == len(versions)-1)
	}
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", `""`, "gadgets."+e.ns+".example", spec)
}

// inTarget runs kubectl there until it succeeds, since a new CRD takes a moment to be served.
func (e env) inTarget(stdin string, args ...string) (output string) {
	e.Helper()
	e.eventually(func() error {
		var exitCode int
		var err error
		if output, exitCode, err = e.target().Kubectl(e.Context(), stdin, append(args, "-n", e.ns)...); exitCode != 0 {
			return errors.New(output)
		}
		return err
	})
	return output
}

func (e env) applyGadgets(versions ...string) {
	e.Helper()
	e.applyQuietly(e.gadgets(versions...))
	e.inTarget("", "wait", "--for=condition=Established", "crd/gadgets."+e.ns+".example")
}

// The seed's CRDs are only read, and a shoot's get a dry run. Both must give the same answer.
func TestACRDFailsAsForetold(t *testing.T) {
	stories := map[string]func(env){}
	for name, story := range map[string]func(env){
		"a stored version is dropped": func(e env) {
			e.applyGadgets("v1beta1")
			e.updateQuietly(e.gadgets("v1beta1", "v1"))
			e.expectOneDenial(e.forceRollOut(e.gadgets("v1")), "object-invalid", "status.storedVersions[0] is v1beta1, which must stay")
			e.awaitDefect("status.storedVersions[0]")
		},
		"a version that was never stored is dropped": func(e env) {
			e.applyGadgets("v1beta1", "v1")
			e.updateQuietly(e.gadgets("v1"))
		},
		"the scope changes": func(e env) {
			e.applyGadgets("v1")
			e.expectOneDenial(e.forceRollOut(strings.Replace(e.gadgets("v1"), "Namespaced", "Cluster", 1)), "object-invalid", "spec.scope cannot be changed")
			e.awaitDefect("spec.scope cannot be changed")
		},
		"a field loses its type": func(e env) {
			e.applyGadgets("v1")
			e.expectOneDenial(e.forceRollOut(strings.Replace(e.gadgets("v1"), "{type: string}", "{}", 1)), "object-invalid", "properties[colour].type is required")
			e.awaitDefect("properties[colour].type")
		},
	} {
		stories[name+" in the seed"], stories[name+" in a shoot"] = story, func(e env) { story(e.forShoot()) }
	}
	onShared(t, v1alpha1.PolicySpec{}).play(stories)
}

func TestADroppedFieldIsLostAsForetold(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{}).forShoot()
	e.applyGadgets("v1")
	e.inTarget(manifest(e.ns+".example/v1", "Gadget", e.ns, "g", "size: 7"), "create", "-f", "-")
	size := func() string { return e.inTarget("", "get", "gadgets."+e.ns+".example/g", "-o", "jsonpath={.size}") }

	e.updateQuietly(strings.Replace(e.gadgets("v1"), "colour:", "shade:", 1))
	if got := size(); got != "7" {
		t.Fatalf("the size is %q", got)
	}
	o := e.forceRollOut(strings.Replace(e.gadgets("v1"), "size:", "length:", 1))
	e.expect(o, "", "object-invalid")
	e.expectText(o.text(), "drops size, which 1 live object uses")
	e.eventually(func() error {
		if got := size(); got != "" {
			return fmt.Errorf("the size is still %s", got)
		}
		return nil
	})
}

func TestWhatTheSeedDoesNotLetBeCheckedIsCounted(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	e.applyGadgets("v1")
	e.awaitAnnotation(e.managedResource(), "healthy")
	count := func(kind, reason string) int {
		return e.metric(fmt.Sprintf(`healthgate_skipped_checks_total{kind=%q,reason=%q}`, kind, reason))
	}
	counts := func() [4]int {
		return [4]int{count("CustomResourceDefinition", "no-dry-run"), count("other", "not-listable"), count("PodTemplate", "not-readable"), count("ConfigMap", "no-dry-run")}
	}
	before := counts()
	e.expectAdmitted(e.rollOut(strings.Replace(e.gadgets("v1"), "size:", "length:", 1), e.settingsNamed("own", "a"),
		manifest("v1", "PodTemplate", e.ns, "t", "template: {spec: {containers: [{name: a, image: a}]}}")))
	if after := counts(); after[0] <= before[0] || after[1] <= before[1] || after[2] <= before[2] || after[3] != before[3] {
		t.Errorf("the counts went from %v to %v", before, after)
	}
}

func TestAKindWithoutADryRunFailsAsForetold(t *testing.T) {
	// story first makes a harmless edit, and then the harmful one.
	story := func(apiVersion, kind, body string, harmless, harmful [2]string, rule, field string) func(env) {
		return func(e env) {
			document := manifest(apiVersion, kind, e.ns, e.ns, body)
			e.applyQuietly(document)
			document = strings.Replace(document, harmless[0], harmless[1], 1)
			e.updateQuietly(document)
			e.expectOneDenial(e.forceRollOut(strings.Replace(document, harmful[0], harmful[1], 1)), rule, field)
			e.awaitDefect(field)
		}
	}
	onShared(t, v1alpha1.PolicySpec{}).play(map[string]func(env){
		"a Role": story("rbac.authorization.k8s.io/v1", "Role", "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]",
			[2]string{"pods", "no-such-resource"}, [2]string{"[get]", "[]"}, "object-invalid", "rules[0].verbs"),
		"a ClusterRoleBinding": story("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "roleRef: {kind: ClusterRole, name: none}\nsubjects: [{kind: User, name: a}]",
			[2]string{"User", "Group"}, [2]string{"Group", "ServiceAccount"}, "object-invalid", "subjects[0].namespace"),
		"a webhook": story("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
			"webhooks: [{name: a.b.example, sideEffects: None, timeoutSeconds: 10, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: a}}}]",
			[2]string{"Seconds: 10", "Seconds: 30"}, [2]string{"Seconds: 30", "Seconds: 31"}, "object-invalid", "webhooks[0].timeoutSeconds"),
		"a StorageClass": story("storage.k8s.io/v1", "StorageClass", "provisioner: a.example\nallowVolumeExpansion: false\nparameters: {type: slow}",
			[2]string{"false", "true"}, [2]string{"slow", "fast"}, "immutable-field", "parameters"),
	})
}

func TestARemovedAPIFailsAsForetold(t *testing.T) {
	removed := func(apiVersion, kind, release string) func(env) {
		return func(e env) {
			e.applyQuietly(e.settingsNamed("dropped", "a"))
			awaitLoss := e.watchForLoss("dropped")
			e.expectOneDenial(e.forceRollOut(manifest(apiVersion, kind, e.ns, "old", "")), "unknown-kind", "Kubernetes "+release+" has removed")
			e.awaitDefect("Kubernetes has no such kind in " + apiVersion)
			awaitLoss()
		}
	}
	onShared(t, v1alpha1.PolicySpec{}).play(map[string]func(env){
		"long ago": removed("policy/v1beta1", "PodSecurityPolicy", "1.25"),
		"lately":   removed("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "1.32"),
		"one that is only switched off": func(e env) {
			e.applyQuietly(e.settingsNamed("own", "a"))
			e.expect(e.tryRollOut(e.settingsNamed("own", "a"), manifest("coordination.k8s.io/v1alpha2", "LeaseCandidate", e.ns, "a", "")), "", "unknown-kind")
		},
	})
}
