package managedresource

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

const (
	oldVersion = "  - {name: v1beta1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}\n"
	gadgets    = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.a.example}
spec:
  group: a.example
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
` + oldVersion + `  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size: {type: integer}
          colour: {type: string}
          mode: {type: string, default: plain}
          free: {type: object, x-kubernetes-preserve-unknown-fields: true}
          parts: {type: array, items: {type: object, properties: {weight: {type: integer}}}}
          byName: {type: object, additionalProperties: {type: object, properties: {price: {type: integer}}}}
`
)

func gadget(name, fields string) string { return guardtest.Object("a.example/v1 Gadget", name, fields) }

// withGadgets has a CRD as the only object of the payload, and one object of its kind in the cluster.
func withGadgets(t *testing.T) *scenario {
	t.Helper()
	r := newScenario(t)
	r.before, r.after = []string{gadgets}, []string{gadgets}
	r.Live = []string{
		gadgets + "status: {storedVersions: [v1beta1, v1]}",
		gadget("g", "size: 1\nmode: plain\nfree: {x: 1}\nparts: [{weight: 1}]\nbyName: {private: {price: 1}}"),
	}
	return r
}

func TestReadingProvesThatACRDIsRefused(t *testing.T) {
	const (
		denied  = "deny object-invalid: "
		dropped = "status.storedVersions[0] is v1beta1, which must stay in spec.versions"
	)
	dropVersion, changeScope := editing(oldVersion, ""), editing("Namespaced", "Cluster")
	refusing := func(err *field.Error) func(*scenario) {
		return func(r *scenario) {
			r.DryRun = func(*unstructured.Unstructured, bool) error {
				return apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{err})
			}
		}
	}
	judgeVariants(t, withGadgets, []variant{
		{"a stored version", dropVersion, denied + dropped},
		{"the same in a dry run", both(dropVersion, refusing(field.Invalid(field.NewPath("status", "storedVersions").Index(0), "v1beta1", "must appear in spec.versions"))), denied + dropped},
		{"one that has been migrated", both(dropVersion, editingLive(0, "[v1beta1, v1]", "[v1]")), ""},
		{"the stored payload drops it too", both(dropVersion, editing("integer", "number"), func(r *scenario) { r.before[0] = strings.Replace(gadgets, oldVersion, "", 1) }),
			"warn object-invalid: the stored payload has the same defect"},
		{"the scope", changeScope, denied + "spec.scope cannot be changed. ["},
		{"the scope in a dry run", both(changeScope, refusing(field.Invalid(field.NewPath("spec", "scope"), "Cluster", "field is immutable"))), denied + "spec.scope cannot be changed. ["},
		{"of one that was never established", both(changeScope, editingLive(0, "status: {", "status: {conditions: [{type: Established, status: 'False'}], ")), ""},
		{"of one that is recreated", both(changeScope, func(r *scenario) { r.after[0] = annotated(r.after[0], "delete-on-invalid-update: 'true'") }), ""},
		{"of one that cannot be read", both(changeScope, func(r *scenario) { r.Unreadable["gadgets.a.example"] = errForbidden }),
			"warn object-invalid: the live object could not be read"},
		{"the API server knows better", both(changeScope, acceptingDryRuns), ""},
		{"a field without a type", editing("{type: string}", "{}"), denied + "properties[colour].type is required"},
		{"the live one has such a field", both(editing("{type: string}", "{}"), editingLive(0, "{type: string}", "{}")), ""},
		{"a default of another type", editing("{type: string}", "{type: string, default: 1}"), denied + "must have the type of its field"},
		{"the same in a map, which Kubernetes overlooks", editing("price: {type: integer}", "price: {type: integer, default: a}"), ""},
		{"a pattern, which is not quoted", editing("{type: string}", "{type: string, pattern: 'S3CR3T('}"), denied + "pattern is invalid (is no valid regular expression). ["},
		{"a rule that does not parse", editing("{type: string}", "{type: string, x-kubernetes-validations: [{rule: 'self =='}]}"), denied + "does not parse as CEL"},
		{"a rule with a function of the future", editing("{type: string}", "{type: string, x-kubernetes-validations: [{rule: 'self.isNew()'}]}"), ""},
	})
}

func TestReadingProvesThatRightsAndWebhooksAreRefused(t *testing.T) {
	const denied = "deny object-invalid: "
	binding := guardtest.Object("rbac.authorization.k8s.io/v1 RoleBinding", "b", "roleRef: {kind: Role, name: a}\nsubjects: [{kind: ServiceAccount, name: a}]")
	hooks := guardtest.Object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration", "w",
		"webhooks: [{name: a.b.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: a}}}]")
	judgeVariants(t, imageBump, []variant{
		{"valid ones", both(adding(binding), adding(hooks)), ""},
		{"a rule without verbs", adding(guardtest.Object("rbac.authorization.k8s.io/v1 Role", "r", "rules: [{apiGroups: [''], resources: [pods]}]")), denied + "rules[0].verbs is required"},
		{"an account without a namespace", adding(strings.NewReplacer("RoleBinding", "ClusterRoleBinding", "kind: Role,", "kind: ClusterRole,").Replace(binding)), denied + "subjects[0].namespace is required"},
		{"a time-out", replacing(hooks, "None", "None, timeoutSeconds: 60"), denied + "webhooks[0].timeoutSeconds is invalid (must be from 1 to 30)"},
		{"side effects", replacing(hooks, "None", "Some"), denied + "sideEffects"},
		{"that the live one has had all along", replacing(strings.Replace(hooks, "None", "Some", 1), "name: a}", "name: b}"), ""},
		{"a label on any kind", adding(guardtest.Object("v1 LimitRange", "l, labels: {a: 'b c'}", "")), denied + "metadata.labels is invalid (must be letters"},
	})
}

func TestACRDThatDropsAFieldInUseWarns(t *testing.T) {
	const warned = "warn object-invalid: "
	dropSize := editing("size:", "length:")
	unlistable := func(err error) func(*scenario) { return func(r *scenario) { r.Unreadable["Gadget"] = err } }
	judgeVariants(t, withGadgets, []variant{
		{"a field", dropSize, warned + "drops size, which 1 live object uses"},
		{"with a dry run", both(dropSize, acceptingDryRuns), warned + "drops size"},
		{"in a list", editing("weight:", "mass:"), warned + `drops "parts[*].weight"`},
		{"in a map", editing("price:", "cost:"), warned + `drops "byName.*.price"`},
		{"one that was free", editing(", x-kubernetes-preserve-unknown-fields: true", ""), warned + `drops "free.*"`},
		{"in the next storage version", both(editing("storage: true", "storage: false"), editing("storage: false", "storage: true")), warned + "drops byName, free, parts and size"},
		{"one that nobody uses", editing("colour:", "shade:"), ""},
		{"one that only has its default", editing("mode:", "style:"), ""},
		{"one that becomes free", both(dropSize, editing("        properties:", "        x-kubernetes-preserve-unknown-fields: true\n        properties:")), ""},
		{"the object moves along", both(dropSize, adding(gadget("g", "length: 1"))), ""},
		{"the object goes too", both(dropSize, func(r *scenario) { r.before = append(r.before, r.Live[1]) }), ""},
		{"a new field needs no list", both(editing("size:", "more: {type: string}\n          size:"), unlistable(errors.New("refused"))), ""},
		{"no right to list", both(dropSize, unlistable(errForbidden)), ""},
		{"no answer", both(dropSize, unlistable(errors.New("refused"))), warned + "could not check all objects"},
		{"too many objects", both(dropSize, func(r *scenario) {
			for i := range plan.MaxSelected {
				r.Live = append(r.Live, gadget(fmt.Sprint("g", i), ""))
			}
		}), "warn object-invalid, " + warned + "there are more than 500"},
	})

	r := withGadgets(t)
	both(dropSize, acceptingDryRuns, unlistable(errForbidden))(r)
	if gaps := fmt.Sprint(r.judge().Gaps); gaps != "[{a.example Gadget not-listable 1}]" {
		t.Errorf("a kind that may not be listed leaves the gaps %s", gaps)
	}
}
