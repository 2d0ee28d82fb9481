package managedresource

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// imageBump is a harmless update of the one Deployment "api".
func imageBump(t *testing.T) *scenario {
	t.Helper()
	r := newScenario(t)
	r.before, r.after, r.Live = []string{deployment("api", "1")}, []string{deployment("api", "2")}, []string{deployment("api", "1") + running}
	return r
}

// replacing makes the update one from a live manifest to an edited one.
func replacing(manifest, old, replacement string) func(*scenario) {
	return func(r *scenario) {
		r.before, r.Live, r.after = []string{manifest}, []string{manifest}, []string{strings.Replace(manifest, old, replacement, 1)}
	}
}

func both(edits ...func(*scenario)) func(*scenario) {
	return func(r *scenario) {
		for _, edit := range edits {
			edit(r)
		}
	}
}

func TestAnOldDefectOnlyWarns(t *testing.T) {
	stored := func(document string) func(*scenario) {
		return func(r *scenario) {
			r.before, r.after = append([]string{document}, r.before...), append(r.after, document)
		}
	}
	tooMany := strings.Repeat("a: 1\n---\n", 10_001)
	judgeVariants(t, imageBump, []variant{
		{"a typo", stored("a: ["), "warn payload-undecodable: the stored payload has the same defect"},
		{"another typo", both(stored("a: ["), adding("b: [")), "warn payload-undecodable, deny payload-undecodable"},
		{"a wrong type", stored(guardtest.Object("v1 ConfigMap", "c", "data: {a: 1}")), "warn object-invalid: data.a has a value of the wrong type"},
		{"a new size", adding(tooMany), "deny payload-too-large: more than 10000 objects"},
		{"an old size", stored(tooMany), "warn payload-too-large"},
		{
			"what may be an old typo", both(adding("a: ["), func(r *scenario) { r.Unreadable["old"] = errors.New("refused") }),
			"warn payload-undecodable, warn unhealthy-rollout: may have the same defect",
		},
		{"an unreadable payload", func(r *scenario) { r.Unreadable["new"] = errors.New("refused") }, "warn payload-undecodable: could not check the payload"},
	})
}

func TestAnUnknownKindIsDeniedOnlyWithALoss(t *testing.T) {
	const crd = "spec: {group: a.example, scope: Namespaced, names: {kind: Deployment, plural: d},\n" +
		"  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}"
	typo := editing("Deployment", "Deploymnet")
	elsewhere := func(r *scenario) { r.old.Spec.Class, r.mr.Spec.Class = new("other"), new("other") }
	judgeVariants(t, imageBump, []variant{
		{"a mistyped group", editing("apps/v1", "app/v1"), `deny unknown-kind: would delete the live Deployment "api"`},
		{"a group left out", editing("apps/v1", "v1"), "deny unknown-kind"},
		{"a cluster-scoped kind", replacing(guardtest.Object("rbac.authorization.k8s.io/v1 ClusterRole", "a", ""), "Role", "Roel"), "deny unknown-kind"},
		{"a removed version of the same kind", editing("apps/v1", "extensions/v1beta1"), "deny unknown-kind: Kubernetes 1.16 has removed"},
		{"a new object", adding(guardtest.Object("a.example/v1 Widget", "api", "")), "warn unknown-kind"},
		{"nothing is live", both(typo, func(r *scenario) { r.Live = nil }), "warn unknown-kind"},
		{"the live object is kept", both(typo, func(r *scenario) { r.Live[0] = annotated(r.Live[0], "keep-object: 'true'") }), "warn unknown-kind"},
		{"a CRD in the payload", both(editing("apps/v1", "a.example/v1"), adding(guardtest.Object("apiextensions.k8s.io/v1 CustomResourceDefinition", "d.a.example", crd))), ""},
		{"the status stands in for an unseen target", both(typo, elsewhere), "deny unknown-kind"},
		{"the status says nothing of it", both(typo, elsewhere, func(r *scenario) { r.old.Status.Conditions = nil }), "warn unknown-kind"},
		{"only the status knows the object", both(typo, func(r *scenario) {
			r.before = nil
			r.old.Status.Resources = []resourcesv1alpha1.ObjectReference{
				{ObjectReference: corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "default", Name: "api"}},
			}
		}), "deny unknown-kind"},
		{"a kind that is no word", editing("Deployment", `"a\nb"`), `deny unknown-kind: the kind "a\nb"`},
	})
}

func TestWellKnownImmutableFieldsNeedNoDryRun(t *testing.T) {
	const denied = "deny immutable-field"
	var (
		job      = guardtest.Object("batch/v1 Job", "j", "spec: {template: {spec: {containers: [{name: a, image: a}]}}}")
		stateful = guardtest.Object("apps/v1 StatefulSet", "s", "spec: {serviceName: a}")
		service  = guardtest.Object("v1 Service", "s", "spec: {clusterIP: 192.0.2.1}")
		secret   = guardtest.Object("v1 Secret", "s", "type: Opaque")
		selector = editing("matchLabels: {app: api}", "matchLabels: {app: other}")
	)
	judgeVariants(t, imageBump, []variant{
		{"a selector", selector, denied + ": spec.selector"},
		{"a selector loses a label", editing("matchLabels: {app: api}", "matchLabels: {}"), denied},
		{"an object that is not live", both(selector, func(r *scenario) { r.Live = nil }), ""},
		{"an object that cannot be read", both(selector, func(r *scenario) { r.Unreadable["api"] = errors.New("refused") }),
			"warn unhealthy-rollout, warn immutable-field, warn object-invalid"},
		{"recreation is asked for on the live object", both(selector, func(r *scenario) { r.Live[0] = annotated(r.Live[0], "delete-on-invalid-update: 'true'") }), ""},
		{"a service name", replacing(stateful, "serviceName: a", "serviceName: b"), denied + ": spec.serviceName"},
		{"a default spelt out", replacing(stateful, "a}", "a, podManagementPolicy: OrderedReady}"), ""},
		{"a default overruled", replacing(stateful, "a}", "a, podManagementPolicy: Parallel}"), denied},
		{"a Job's limit", replacing(job, "spec: {", "spec: {backoffLimit: 1, "), ""},
		{"a Job's defaults", replacing(job, "image: a", "image: a, imagePullPolicy: Always, terminationMessagePolicy: File"), ""},
		{"a Job's environment", replacing(job, "image: a", "image: a, env: [{name: b}]"), denied},
		{"a cluster IP, which is kept", replacing(service, "192.0.2.1", "192.0.2.2"), ""},
		{"becoming headless", replacing(service, "192.0.2.1", "None"), denied},
		{"a Secret's type", replacing(secret, "Opaque", "a.example/b"), denied},
		{"a Secret's default type", replacing(secret, "type: Opaque", ""), ""},
		{"a role", replacing(guardtest.Object("rbac.authorization.k8s.io/v1 RoleBinding", "b", "roleRef: {kind: Role, name: a}"), "name: a", "name: c"), denied},
		{"a priority", replacing(guardtest.Object("scheduling.k8s.io/v1 PriorityClass", "p", "value: 1"), "value: 1", "value: 2"), denied},
		{"a priority's text", replacing(guardtest.Object("scheduling.k8s.io/v1 PriorityClass", "p", "value: 1"), "value: 1", "value: 1\ndescription: a"), ""},
	})
}

func TestAMalformedObjectIsDeniedWithItsField(t *testing.T) {
	const denied = "deny object-invalid: "
	judgeVariants(t, imageBump, []variant{
		{"a quantity", editing("api:2", "api:2\n        resources: {limits: {cpu: lots}}"), denied + "spec.template.spec.containers[0].resources.limits.cpu has"},
		{"a list for a map", editing("selector: {matchLabels: {app: api}}", "selector: [a]"), denied + "spec.selector has"},
		{"a number in a pod label", editing("labels: {app: api}", "labels: {app: 1}"), denied + "spec.template.metadata.labels has"},
		{"a name", adding(guardtest.Object("v1 ConfigMap", "a/b", "")), denied + "metadata.name"},
		{"a namespace", adding(guardtest.Object("v1 ConfigMap", "a, namespace: A_B", "")), denied + "metadata.namespace"},
		{"a status, which is dropped", editing("api:2", "api:2\nstatus: 1"), ""},
	})
}

func TestOnlyARefusalOfTheObjectItselfDenies(t *testing.T) {
	answer := func(err error) func(*scenario) {
		return func(r *scenario) { r.DryRun = func(*unstructured.Unstructured, bool) error { return err } }
	}
	invalid := func(errs ...*field.Error) func(*scenario) {
		return answer(apierrors.NewInvalid(schema.GroupKind{}, "api", errs))
	}
	path := field.NewPath("spec", "a")
	judgeVariants(t, imageBump, []variant{
		{"accepted", answer(nil), ""},
		{"invalid", invalid(field.Invalid(path, "x: y", "must be short")), "deny object-invalid: spec.a is invalid (must be short). [ERR_CONFIGURATION_PROBLEM]"},
		{"a detail that holds a value", invalid(field.Invalid(path, 1, "must differ from api:2")), "deny object-invalid: spec.a is invalid. ["},
		{"immutable and invalid", invalid(field.Invalid(path, []string{"a"}, "field is immutable"), field.Required(path, "")), "deny immutable-field, deny object-invalid"},
		{"a value that looks like a verdict", invalid(field.Invalid(path, "immutable", "must be short")), "deny object-invalid"},
		{"undecodable", answer(apierrors.NewBadRequest("api:2")), "deny object-invalid: cannot decode it"},
		{"a webhook", answer(apierrors.NewBadRequest(`admission webhook "a.example" denied the request: api:2`)), `warn object-invalid: "a.example" refuses it. Not denied`},
		{"forbidden", answer(apierrors.NewForbidden(schema.GroupResource{}, "api", errors.New("api:2"))), "warn object-invalid: the API server answered 403 Forbidden."},
		{"conflicts without end", answer(apierrors.NewConflict(schema.GroupResource{}, "api", nil)), "warn object-invalid: 409"},
		{"the API server knows better than the list of fields", both(answer(nil), editing("{app: api}", "{app: b}")), ""},
		{"an unchanged object is not sent", both(invalid(field.Required(path, "")), editing("api:2", "api:1 # note")), ""},
	})
}

func TestAdviceWarnsUnlessItIsEnforced(t *testing.T) {
	dropping := func(manifest string) func(*scenario) {
		return func(r *scenario) { r.before, r.Live = append(r.before, manifest), append(r.Live, manifest) }
	}
	namespace := guardtest.Object("v1 Namespace", "extra", "")
	judgeVariants(t, imageBump, []variant{
		{"a Namespace", dropping(namespace), `warn object-removed: deletes Namespace "extra"`},
		{"one that is kept", dropping(annotated(namespace, "keep-object: 'true'")), ""},
		{"one that is released", both(dropping(namespace), adding(annotated(namespace, "mode: Ignore"))), ""},
		{"a ConfigMap", dropping(guardtest.Object("v1 ConfigMap", "c", "")), ""},
		{"everything", func(r *scenario) { r.mr.Spec.SecretRefs = nil }, "warn object-removed: deletes everything"},
		{"another class", func(r *scenario) { r.mr.Spec.Class = new("other") }, "warn object-removed: deletes everything"},
		{"nothing, while a Secret is missing", func(r *scenario) { r.mr.Spec.SecretRefs[0].Name = "later" }, "warn secret-missing"},
		{"equal copies", adding(deployment("api", "2")), ""},
		{"enforced", both(dropping(namespace), func(r *scenario) {
			r.Policy.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{v1alpha1.RuleObjectRemoved: v1alpha1.ModeEnforce}
		}), "deny object-removed"},
	})
}

func TestANewDefectIsNotLostAmongOldOnes(t *testing.T) {
	r := imageBump(t)
	for i := range 50 {
		r.before, r.after = append(r.before, fmt.Sprint(i, ": [")), append(r.after, fmt.Sprint(i, ": ["))
	}
	r.after = append(r.after, "new: [")
	guardtest.Expect(t, r.judge(), "deny payload-undecodable"+strings.Repeat(", warn payload-undecodable", 10)+": and 41 more")
}

func TestAReviewThatIsNotCleanMakesNoDryRunToFindThatOut(t *testing.T) {
	for document, wantClean := range map[string]bool{"# nothing": true, "a: [": false} {
		r, dryRuns := imageBump(t), 0
		r.after = append(r.after, document)
		r.DryRun = func(*unstructured.Unstructured, bool) error { dryRuns++; return nil }
		review := Kind.Review(r.withSecrets(), r.old, r.mr)
		if clean := review.IsClean(t.Context()); clean != wantClean || (dryRuns == 1) != wantClean {
			t.Errorf("with %q it is clean: %t, after %d dry runs", document, clean, dryRuns)
		}
	}
}
