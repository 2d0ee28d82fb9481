package managedresource

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/releases"
)

// secretEdit changes the Secret "old" of a scenario in place. Its payload was last applied anew two days ago.
type secretEdit struct {
	*scenario
	// second is the Secret "second", if the payload has it.
	second []string
	// sharers are other ManagedResources.
	sharers []Versions
	own     bool
	labels  map[string]string
}

func payloadSecret(name string, documents []string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string][]byte{"data.yaml": []byte(strings.Join(documents, "\n---\n"))}}
}

func (e *secretEdit) appliedAgo(d time.Duration) {
	e.old.Status.Conditions[0] = guardtest.Condition("ResourcesApplied", "True", d)
}

func (e *secretEdit) addSecond(documents ...string) {
	e.second, e.old.Spec.SecretRefs = documents, append(e.old.Spec.SecretRefs, corev1.LocalObjectReference{Name: "second"})
}

// share adds the ManagedResource "other", with the same Secrets.
func (e *secretEdit) share() Versions {
	other := e.old.DeepCopy()
	other.Name = "other"
	e.sharers = append(e.sharers, Versions{other, other})
	return e.sharers[0]
}

type editVariant struct {
	name string
	edit func(*secretEdit)
	want string
}

func judgeEdits(t *testing.T, base func(*testing.T) *scenario, variants []editVariant) {
	t.Helper()
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			e := &secretEdit{scenario: base(t)}
			e.mr = e.old
			e.appliedAgo(48 * time.Hour)
			v.edit(e)
			stored := payloadSecret("old", e.before)
			stored.Labels = e.labels
			env := Editing(e.Env(stored, payloadSecret("second", e.second)), stored, payloadSecret("old", e.after))
			if e.own {
				env.Own.Namespace, env.Own.Name = e.old.Namespace, e.old.Name
			}
			affected := slices.Concat([]Versions{{e.old, e.mr}}, e.sharers)
			guardtest.Expect(t, JudgeAll(t.Context(), env, affected, (*guard.Review).Judge).Combined(), v.want)
		})
	}
}

func overrideForAnHour(obj metav1.Object) {
	obj.SetAnnotations(map[string]string{v1alpha1.AnnotationOverrideUntil: guardtest.Ago(-time.Hour), v1alpha1.AnnotationOverrideReason: "test"})
}

func TestATypoInPlace(t *testing.T) {
	const denied = "deny payload-undecodable"
	typo := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.before, r.after, r.Live = []string{deployment("api", "1")}, []string{deployment("api", "1") + "\n   a: ["}, []string{deployment("api", "1") + running}
		return r
	}
	judgeEdits(t, typo, []editVariant{
		{"names the loss", func(*secretEdit) {}, denied + `: would delete the live Deployment "api"`},
		{"names the ManagedResource", func(*secretEdit) {}, denied + `: payload-undecodable: ManagedResource "addon": Secret "old"`},
		{"no other Secret can cure it", func(e *secretEdit) { e.addSecond(deployment("web", "1")) }, denied},
		{"its fix", func(e *secretEdit) { e.before, e.after = e.after, e.before }, ""},
		{"it is stored already", func(e *secretEdit) {
			e.before, e.after = e.after, append(slices.Clone(e.after), deployment("web", "1"))
		}, "warn payload-undecodable: the stored payload has the same defect"},
		{"overridden", func(e *secretEdit) { overrideForAnHour(e.old) }, "warn payload-undecodable"},
		{"overridden only afterwards", func(e *secretEdit) {
			e.mr = e.old.DeepCopy()
			overrideForAnHour(e.mr)
		}, "warn payload-undecodable, " + denied + ": between the edit of the Secret and the update"},
		{"audited", func(e *secretEdit) { e.Policy.Mode = v1alpha1.ModeAudit }, "audit payload-undecodable"},
		{"ignored", func(e *secretEdit) { e.old.Annotations["resources.gardener.cloud/ignore"] = "true" }, ""},
		{"being deleted", func(e *secretEdit) { e.old.DeletionTimestamp = new(metav1.NewTime(guardtest.Now)) }, ""},
		{"healthgate's own", func(e *secretEdit) { e.own = true }, ""},
		{"shared, with one override", func(e *secretEdit) {
			e.share()
			overrideForAnHour(e.old)
		}, "warn payload-undecodable, " + denied + ": kubectl healthgate override mr/other -n default"},
		{"shared, with a way out for each", func(e *secretEdit) { e.share() }, denied + ", " + denied + ": \"...\"\nTo go ahead anyway, run: kubectl healthgate override mr/other"},
		{"another Secret is added too", func(e *secretEdit) {
			e.mr = e.old.DeepCopy()
			e.mr.Spec.SecretRefs, e.second = append(e.mr.Spec.SecretRefs, corev1.LocalObjectReference{Name: "second"}), []string{deployment("web", "1")}
		}, denied},
		{"the Secret is dropped afterwards", func(e *secretEdit) {
			e.mr = e.old.DeepCopy()
			e.mr.Spec.SecretRefs, e.second = []corev1.LocalObjectReference{{Name: "second"}}, e.before
		}, denied + ": between the edit of the Secret and the update"},
	})
}

func TestHoldsOnAnEditInPlace(t *testing.T) {
	const mayRevert = ": edits in place are not on record, so this may be a rollback"
	keptTemplateFor := func(e *secretEdit, d time.Duration) {
		e.appliedAgo(time.Hour)
		e.Live[0] = strings.Replace(e.Live[0], "status: {", "status: {conditions: [{type: Progressing, reason: NewReplicaSetAvailable, lastUpdateTime: '"+guardtest.Ago(d)+"'}], ", 1)
	}
	judgeEdits(t, heldRollout, []editVariant{
		{"nothing was applied for days", func(*secretEdit) {}, held},
		{"a repair", func(e *secretEdit) { e.after[1] += "\n  replicas: 2" }, ""},
		{"an edit came seconds after the creation", func(e *secretEdit) {
			e.appliedAgo(time.Hour)
			e.old.CreationTimestamp = metav1.NewTime(guardtest.Now.Add(-time.Hour - time.Second))
		}, warned + mayRevert},
		{"the workload has not rolled for days", func(e *secretEdit) { keptTemplateFor(e, 48*time.Hour) }, held},
		{"it rolled in the day before the fault", func(e *secretEdit) { keptTemplateFor(e, 24*time.Hour+10*time.Minute) }, warned + mayRevert},
		{"the fix may be in the next Secret", func(e *secretEdit) {
			e.addSecond(e.before[1])
			e.before, e.after = e.before[:1], e.after[:1]
		}, warned + `: Secret "second" of the same payload may be written next`},
		{"the fix may be in new static manifests", func(e *secretEdit) { e.labels = map[string]string{"gardener.cloud/purpose": "shoot-static-manifest"} }, warned + ": gardenlet may add another Secret"},
		{"it holds both that share it", func(e *secretEdit) { e.share() }, held + ", " + held},
		{"it may repair another that shares it", func(e *secretEdit) {
			e.share().Old.Status.Conditions[0].Status = "False"
		}, warned + `: the same edit may repair ManagedResource "other"`},
	})

	blocked := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.before, r.after, r.Live = []string{deployment("api", "2")}, []string{deployment("api", "1")}, []string{deployment("api", "2") + running}
		r.Policy.Releases.Blocked = &v1alpha1.Blocks{{Image: "api:1", Reason: "test"}}
		return r
	}
	judgeEdits(t, blocked, []editVariant{
		{"a blocked image", func(*secretEdit) {}, "deny known-bad-release"},
		{"beside another Secret", func(e *secretEdit) { e.addSecond() }, "deny known-bad-release"},
		{"after a recent edit, though all is healthy", func(e *secretEdit) { e.appliedAgo(time.Hour) }, "warn known-bad-release" + mayRevert},
		{"after an edit that is not applied yet", func(e *secretEdit) { e.Live[0] = e.after[0] + running }, "warn known-bad-release" + mayRevert},
	})
}

func TestAnEditInPlaceDoesNotWaitForAProofThatItCannotGive(t *testing.T) {
	var admissions releases.Admissions
	for _, namespace := range []string{"a", "b"} {
		e := secretEdit{scenario: imageBump(t)}
		e.appliedAgo(48 * time.Hour)
		stored, updated := payloadSecret("old", e.before), payloadSecret("old", e.after)
		e.Policy.Releases.MaxUnproven, e.old.Namespace, stored.Namespace, updated.Namespace = 1, namespace, namespace, namespace
		env := Editing(e.Env(stored), stored, updated)
		env.Admissions = &admissions
		guardtest.Expect(t, JudgeAll(t.Context(), env, []Versions{{e.old, e.old}}, (*guard.Review).Admit).Combined(), "")
	}
}

func TestASecretThatIsOnlyCreatedDoesNotLiftTheCap(t *testing.T) {
	var admissions releases.Admissions
	for i, want := range []string{"", "deny known-bad-release: maxUnproven"} {
		r, namespace := imageBump(t), fmt.Sprint("n", i)
		r.Policy.Releases.MaxUnproven, r.old.Namespace, r.mr.Namespace = 1, namespace, namespace
		env := r.withSecrets()
		env.Admissions, env.Replaced = &admissions, map[types.NamespacedName]*corev1.Secret{{Namespace: namespace, Name: "new"}: nil}
		guardtest.Expect(t, Kind.Review(env, r.old, r.mr).Admit(t.Context()), want)
	}
}

func TestTheStateBetweenTwoEditsOfOnePayload(t *testing.T) {
	crd := guardtest.Object("apiextensions.k8s.io/v1 CustomResourceDefinition", "widgets.a.example",
		"spec: {group: a.example, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true}]}")
	refused := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.before, r.after = []string{guardtest.Object("a.example/v1 Widget", "a", "size: 1")}, []string{guardtest.Object("a.example/v1 Widget", "a", "size: 2")}
		r.Live = []string{crd, r.before[0]}
		r.DryRun = func(obj *unstructured.Unstructured, _ bool) error {
			if obj.GetKind() != "Widget" {
				return nil
			}
			return apierrors.NewInvalid(obj.GroupVersionKind().GroupKind(), obj.GetName(), field.ErrorList{field.Required(field.NewPath("color"), "")})
		}
		return r
	}
	judgeEdits(t, refused, []editVariant{
		{"the other Secret has no bearing", func(e *secretEdit) { e.addSecond(deployment("web", "1")) }, "deny object-invalid"},
		{"it has the CRD", func(e *secretEdit) { e.addSecond(crd) }, `warn object-invalid: Secret "second" of the same payload may be written next`},
	})

	settings := func(key string) string { return guardtest.Object("v1 ConfigMap", "settings", "data: {"+key+": a}") }
	reader := func(key string) string {
		return deployment("api", "1") + "\n        env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: " + key + "}}}]"
	}
	renamedKey := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.before, r.after, r.Live = []string{settings("old")}, []string{settings("new")}, []string{settings("old"), reader("old") + running}
		return r
	}
	const next = `warn reference-broken: Secret "second" of the same payload may be written next`
	judgeEdits(t, renamedKey, []editVariant{
		{"the key's user is in the same Secret", func(e *secretEdit) {
			e.addSecond(deployment("web", "1"))
			e.before, e.after = append(e.before, reader("old")), append(e.after, reader("old"))
		}, "deny reference-broken"},
		{"its user follows", func(e *secretEdit) { e.addSecond(reader("old")) }, next},
		{"the key follows", func(e *secretEdit) {
			e.addSecond(settings("old"))
			e.before, e.after = []string{reader("old")}, []string{reader("new")}
		}, next},
	})

	claim := guardtest.Object("v1 PersistentVolumeClaim", "data", "")
	moving := func(t *testing.T) *scenario {
		t.Helper()
		r := newScenario(t)
		r.after = []string{guardtest.Object("v1 ConfigMap", "a", "")}
		r.before, r.Live = []string{r.after[0], claim}, []string{r.after[0], claim}
		return r
	}
	judgeEdits(t, moving, []editVariant{
		{"an object leaves after it has arrived", func(e *secretEdit) { e.addSecond(claim) }, ""},
		{"it arrives before it leaves", func(e *secretEdit) {
			e.addSecond(claim)
			e.before, e.after = e.after, e.before
		}, ""},
		{"it leaves first", func(e *secretEdit) { e.addSecond() }, "warn object-removed"},
		{"it leaves for a Secret that is referenced only later", func(e *secretEdit) {
			e.mr = e.old.DeepCopy()
			e.mr.Spec.SecretRefs, e.second = append(e.mr.Spec.SecretRefs, corev1.LocalObjectReference{Name: "second"}), []string{claim}
		}, "warn object-removed: between the edit of the Secret and the update"},
	})
}
