package webhooks

import (
	"fmt"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// The match conditions keep inside the API server what the gate would not judge. They may let through too much, but
// never too little.

const startsRollout, healthChanges = "starts-rollout", "health-changes"

var (
	notBeingDeleted = admissionregistrationv1.MatchCondition{Name: "not-being-deleted", Expression: "!has(object.metadata.deletionTimestamp)"}
	notIgnored      = admissionregistrationv1.MatchCondition{
		Name: "not-ignored",
		// These are the values that the resource manager parses as true.
		Expression: fmt.Sprintf(`!(object.metadata.?annotations[?%q].orValue("") in ["1", "t", "T", "true", "True", "TRUE"])`, resourcesv1alpha1.Ignore),
	}
	notByReconciler = admissionregistrationv1.MatchCondition{
		Name: "not-by-healthgate", Expression: fmt.Sprintf(`request.?options.?fieldManager.orValue("") != %q`, v1alpha1.FieldManager),
	}
)

func matchAll(types.NamespacedName) []admissionregistrationv1.MatchCondition { return nil }

func matchManagedResources(own types.NamespacedName) []admissionregistrationv1.MatchCondition {
	conditions := []admissionregistrationv1.MatchCondition{
		notBeingDeleted,
		notIgnored,
		{
			Name: startsRollout,
			Expression: "oldObject == null || " + anyDiffers("%s.?spec.?secretRefs", "%s.?spec.?class", "%s.?spec.?injectLabels",
				"%s.?spec.?equivalences", "%s.?spec.?forceOverwriteLabels", "%s.?spec.?forceOverwriteAnnotations"),
		},
	}
	if own.Name != "" {
		conditions = append(conditions, admissionregistrationv1.MatchCondition{
			Name:       "not-healthgate",
			Expression: fmt.Sprintf(`request.namespace != %q || object.metadata.?name.orValue("") != %q`, own.Namespace, own.Name),
		})
	}
	return conditions
}

// matchShoots compares pools by position, which is linear in their number. Adding or reordering pools matches too.
func matchShoots(types.NamespacedName) []admissionregistrationv1.MatchCondition {
	return []admissionregistrationv1.MatchCondition{notBeingDeleted, {
		Name: startsRollout,
		Expression: anyDiffers("%s.spec.kubernetes.?version", "%s.spec.kubernetes.?kubelet",
			"%s.spec.provider.?workers.orValue([]).map(pool, [pool.?name, pool.?machine, pool.?volume, pool.?cri, pool.?kubernetes])"),
	}}
}

func matchManagedResourceStatus(types.NamespacedName) []admissionregistrationv1.MatchCondition {
	return []admissionregistrationv1.MatchCondition{notBeingDeleted, notIgnored, notByReconciler, {
		Name: healthChanges,
		Expression: anyDiffers(verdictsIn("conditions")) +
			orLacks("conditions", v1alpha1.ConditionWorkloadsHealthy) + orLacks("conditions", v1alpha1.ConditionConfigurationValid),
	}}
}

func matchShootStatus(types.NamespacedName) []admissionregistrationv1.MatchCondition {
	return []admissionregistrationv1.MatchCondition{notBeingDeleted, notByReconciler, {
		Name: healthChanges,
		Expression: anyDiffers(verdictsIn("conditions"), verdictsIn("constraints"), "%s.?status.?lastErrors.orValue([]).filter(e, has(e.codes)).map(e, e.codes)") +
			orLacks("constraints", v1alpha1.ConstraintUpgradeAllowed),
	}}
}

// orStampEdited widens the condition on what changes, so that the stamp can be put back. It goes first, as it is cheap,
// and true when the API server asks again after a patch.
func orStampEdited(matches func(types.NamespacedName) []admissionregistrationv1.MatchCondition) func(types.NamespacedName) []admissionregistrationv1.MatchCondition {
	return func(own types.NamespacedName) []admissionregistrationv1.MatchCondition {
		conditions := matches(own)
		for i, c := range conditions {
			if c.Name == startsRollout || c.Name == healthChanges {
				conditions[i].Expression = anyDiffers(`%s.metadata.?annotations[?"`+v1alpha1.AnnotationRollout+`"]`) + " || " + c.Expression
			}
		}
		return conditions
	}
}

// verdictsIn reduces a list of conditions to what is left without messages and times.
func verdictsIn(list string) string {
	return "%s.?status.?" + list + ".orValue([]).map(c, [c.?type, c.?status, c.?codes])"
}

func orLacks(list, typ string) string {
	return fmt.Sprintf(` || !object.?status.?%s.orValue([]).exists(c, c.?type.orValue("") == %q)`, list, typ)
}

// anyDiffers takes expressions in which %s stands for the object.
func anyDiffers(expressions ...string) string {
	comparisons := make([]string, len(expressions))
	for i, expression := range expressions {
		comparisons[i] = fmt.Sprintf(expression, "object") + " != " + fmt.Sprintf(expression, "oldObject")
	}
	return strings.Join(comparisons, " || ")
}
