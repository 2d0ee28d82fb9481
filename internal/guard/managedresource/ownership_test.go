package managedresource

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func sharedSettings(value string) string {
	return guardtest.Object("v1 ConfigMap", "shared", "data: {a: "+value+"}")
}

// ownedByOrigin makes the live ConfigMap, which is the first live object, come from that ManagedResource.
func ownedByOrigin(origin string) func(*scenario) {
	return func(r *scenario) { r.Live[0] = annotated(sharedSettings("theirs"), fmt.Sprintf("origin: %q", origin)) }
}

func editingLive(i int, old, replacement string) func(*scenario) {
	return func(r *scenario) { r.Live[i] = strings.Replace(r.Live[i], old, replacement, 1) }
}

// withNeighbour has the live ConfigMap "shared", and then the ManagedResource "other", which has applied it.
func withNeighbour(t *testing.T) *scenario {
	t.Helper()
	r := newScenario(t)
	own := guardtest.Object("v1 ConfigMap", "own", "")
	r.before, r.after = []string{own}, []string{own}
	r.Live = []string{"", guardtest.Object("resources.gardener.cloud/v1alpha1 ManagedResource", "other, generation: 1",
		"status: {observedGeneration: 1, resources: [{apiVersion: v1, kind: ConfigMap, namespace: default, name: shared}]}")}
	ownedByOrigin("default/other")(r)
	return r
}

func TestAChangeOfClassMustNotDeleteANamesake(t *testing.T) {
	const moved, denied = "warn object-removed", "warn object-removed, deny ownership-conflict"
	toSeed := func(t *testing.T) *scenario {
		t.Helper()
		r := withNeighbour(t)
		r.old.Spec.Class = nil
		r.old.Status.Resources = []resourcesv1alpha1.ObjectReference{
			{ObjectReference: corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "shared"}},
		}
		return r
	}
	live := func(manifest string) func(*scenario) { return func(r *scenario) { r.Live[0] = manifest } }
	judgeVariants(t, toSeed, []variant{
		{"another's", both(), denied + `: which belongs to ManagedResource "other"`},
		{"nobody's", live(sharedSettings("theirs")), denied + ": which this ManagedResource has not made"},
		{"with keepObjects", func(r *scenario) { r.mr.Spec.KeepObjects = new(true) }, "deny ownership-conflict"},
		{"its own", ownedByOrigin("default/addon"), moved},
		{"its own, with a cluster identity", ownedByOrigin("seed-1:default/addon"), moved},
		{"there is none", live(""), moved},
		{"one that is kept", live(annotated(sharedSettings("theirs"), "keep-object: 'true'")), moved},
		{"one that is released", adding(annotated(sharedSettings("mine"), "mode: Ignore")), moved},
		{"the status does not list it", func(r *scenario) { r.old.Status.Resources, r.before = nil, []string{sharedSettings("mine")} }, moved},
		{"a target that cannot be seen", func(r *scenario) { r.mr.Spec.Class = new("other") }, moved + ", warn ownership-conflict: could not check who owns"},
		{"it cannot be read", func(r *scenario) { r.Unreadable["shared"] = errForbidden }, moved + ", warn ownership-conflict: could not check who owns"},
		{"a Secret is yet to come", func(r *scenario) {
			r.mr.Spec.SecretRefs = append(r.mr.Spec.SecretRefs, corev1.LocalObjectReference{Name: "later"})
		},
			"warn secret-missing, warn object-removed, warn ownership-conflict: part of the payload is missing"},
		{"one that it may have created", both(live(annotated(sharedSettings("mine"), "ignore: 'true'")), func(r *scenario) {
			r.old.Status.Resources[0].Annotations = map[string]string{resourcesv1alpha1.Ignore: "true"}
		}), moved + ", warn ownership-conflict: may be the very object"},
	})
}

func TestDroppingAnothersObjectWarns(t *testing.T) {
	dropping := func(t *testing.T) *scenario {
		t.Helper()
		r := withNeighbour(t)
		r.before = append(r.before, sharedSettings("theirs"))
		return r
	}
	judgeVariants(t, dropping, []variant{
		{"another's", both(), `warn ownership-conflict: deletes ConfigMap "shared", which belongs to ManagedResource "other"`},
		{"with a cluster identity", ownedByOrigin("seed-1:default/other"), `warn ownership-conflict: ManagedResource "other"`},
		{"its own", ownedByOrigin("default/addon"), ""},
		{"an origin that is none", ownedByOrigin("a\nb/c"), ""},
		{"it is handed over", adding(annotated(sharedSettings("theirs"), "mode: Ignore")), ""},
		{"the garbage collector decides", editingLive(0, "name:", "labels: {resources.gardener.cloud/garbage-collectable-reference: 'true'}, name:"), ""},
		{"the other is being deleted", editingLive(1, "generation: 1", "deletionTimestamp: '2026-03-01T11:00:00Z'"), ""},
		{"no right to read it", func(r *scenario) { r.Unreadable["shared"] = errForbidden }, ""},
		{"no answer", func(r *scenario) { r.Unreadable["shared"] = errors.New("refused") }, "warn ownership-conflict: could not check"},
	})
}

func TestOverwritingAnothersObjectWarns(t *testing.T) {
	const warned = `warn ownership-conflict: overwrites ConfigMap "shared", which belongs to ManagedResource "other"`
	taking := func(t *testing.T) *scenario {
		t.Helper()
		r := withNeighbour(t)
		r.after[0] = sharedSettings("mine")
		return r
	}
	stored := func(manifest string) func(*scenario) { return func(r *scenario) { r.before = []string{manifest} } }
	asSecret := func(r *scenario) {
		r.after[0] = guardtest.Object("v1 Secret", "shared", "stringData: {a: mine}")
		r.Live[0] = annotated(guardtest.Object("v1 Secret", "shared", "stringData: {a: theirs}"), "origin: default/other")
		editingLive(1, "ConfigMap", "Secret")(r)
	}
	judgeVariants(t, taking, []variant{
		{"other content", both(), warned},
		{"less content", editing("a: mine", ""), warned},
		{"equal content", editing("mine", "theirs"), ""},
		{"a Secret", asSecret, "warn ownership-conflict"},
		{"an equal Secret", both(asSecret, editing("mine", "theirs")), ""},
		{"they agreed so far", stored(sharedSettings("theirs")), warned},
		{"they have differed before", stored(sharedSettings("older")), ""},
		{"it is taken back", stored(annotated(sharedSettings("mine"), "mode: Ignore")), warned},
		{"it is only created if missing", func(r *scenario) { r.after[0] = annotated(r.after[0], "ignore: 'true'") }, ""},
		{"nobody's", func(r *scenario) { r.Live[0] = sharedSettings("theirs") }, ""},
		{"the other is gone", func(r *scenario) { r.Live = r.Live[:1] }, ""},
		{"the other has let go", editingLive(1, "name: shared", "name: else"), ""},
		{"the other may be letting go", editingLive(1, "generation: 1", "generation: 2"), ""},
		{"the other cannot be read", func(r *scenario) { r.Unreadable["other"] = errors.New("refused") }, warned},
		{"the same component in another namespace", both(ownedByOrigin("tenant/addon"), editingLive(1, "name: other", "namespace: tenant, name: addon")), ""},
	})
}

func TestAnOwnerInAnotherNamespaceIsNotNamed(t *testing.T) {
	for name, edit := range map[string]func(*scenario){
		"overwritten": adding(sharedSettings("mine")),
		"dropped":     func(r *scenario) { r.before = append(r.before, sharedSettings("theirs")) },
		"inherited": func(r *scenario) {
			r.old.Spec.Class, r.mr.Spec.KeepObjects = nil, new(true)
			r.old.Status.Resources = []resourcesv1alpha1.ObjectReference{
				{ObjectReference: corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "shared"}},
			}
		},
	} {
		r := withNeighbour(t)
		both(ownedByOrigin("private-seed:private-shoot/private-name"), editingLive(1, "name: other", "namespace: private-shoot, name: private-name"), edit)(r)
		if said := fmt.Sprintf("%#v", r.judge()); strings.Contains(said, "private") || !strings.Contains(said, "a ManagedResource of another namespace") {
			t.Errorf("%s: %s", name, said)
		}
	}
}
