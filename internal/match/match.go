// Package match builds the CEL match conditions that keep a request inside the API server if healthgate would do
// nothing with it. A condition may let through too much, but never too little.
package match

import (
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Condition is a named CEL expression. A webhook is called only if all of its conditions are true.
type Condition = admissionregistrationv1.MatchCondition

var (
	// NotBeingDeleted is false once the object has a deletion timestamp.
	NotBeingDeleted = Condition{Name: "not-being-deleted", Expression: "!has(object.metadata.deletionTimestamp)"}
	// NotByReconciler is false for the writes of healthgate's reconcilers, which need no correcting.
	NotByReconciler = Condition{
		Name: "not-by-healthgate", Expression: fmt.Sprintf(`request.?options.?fieldManager.orValue("") != %q`, v1alpha1.FieldManager),
	}
	// NotOwnDryRun is false for the dry runs with which healthgate tries the objects of a payload.
	NotOwnDryRun = Condition{Name: "not-own-dry-run", Expression: Any("!request.?dryRun.orValue(false)", NotByReconciler.Expression)}
)

// AnyDiffers is true if one of the values differs between the stored and the submitted object. In each value's
// expression, %s stands for the object.
func AnyDiffers(values ...string) string {
	comparisons := make([]string, len(values))
	for i, value := range values {
		comparisons[i] = fmt.Sprintf(value, "object") + " != " + fmt.Sprintf(value, "oldObject")
	}
	return strings.Join(comparisons, " || ")
}

// Annotation is a value for AnyDiffers.
func Annotation(key string) string { return `%s.metadata.?annotations[?"` + key + `"]` }

// ConditionStates is a value for AnyDiffers: the conditions in status.LIST, without their messages and times.
func ConditionStates(list string) string {
	return "%s.?status.?" + list + ".orValue([]).map(c, [c.?type, c.?status, c.?codes])"
}

// Lacks is true if the submitted status.LIST has no condition of that type.
func Lacks(list, typ string) string {
	return fmt.Sprintf(`!object.?status.?%s.orValue([]).exists(c, c.?type.orValue("") == %q)`, list, typ)
}

// Any is true if one of the expressions is.
func Any(expressions ...string) string { return strings.Join(expressions, " || ") }

// StampEdited is true if the request changes the stamp, which a mutating webhook must then put back.
var StampEdited = AnyDiffers(Annotation(v1alpha1.AnnotationRollout))

// OverrideEdited is true if the request changes an override, or the record of who has set it.
var OverrideEdited = AnyDiffers(Annotation(v1alpha1.AnnotationOverrideUntil), Annotation(v1alpha1.AnnotationOverrideReason), Annotation(v1alpha1.AnnotationOverrideBy))
