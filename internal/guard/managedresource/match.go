package managedresource

import (
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/match"
)

var notIgnored = match.Condition{
	Name: "not-ignored",
	// These are the values that the resource manager parses as true.
	Expression: fmt.Sprintf(`!(object.metadata.?annotations[?%q].orValue("") in ["1", "t", "T", "true", "True", "TRUE"])`, resourcesv1alpha1.Ignore),
}

// matchObjects and matchRollout together must let through whatever startsRollout does.
func matchObjects(own types.NamespacedName) []match.Condition {
	conditions := []match.Condition{match.NotBeingDeleted, notIgnored}
	if own.Name != "" {
		conditions = append(conditions, match.Condition{
			Name:       "not-healthgate",
			Expression: fmt.Sprintf(`request.namespace != %q || object.metadata.?name.orValue("") != %q`, own.Namespace, own.Name),
		})
	}
	return conditions
}

var matchRollout = match.Any("oldObject == null", match.AnyDiffers("%s.?spec.?secretRefs", "%s.?spec.?class", "%s.?spec.?injectLabels",
	"%s.?spec.?equivalences", "%s.?spec.?forceOverwriteLabels", "%s.?spec.?forceOverwriteAnnotations"))

var matchStatus = []match.Condition{match.NotBeingDeleted, notIgnored, match.NotByReconciler, {
	Name: "health-changes",
	Expression: match.Any(
		match.AnyDiffers(match.ConditionStates("conditions")),
		match.Lacks("conditions", v1alpha1.ConditionWorkloadsHealthy),
		match.Lacks("conditions", v1alpha1.ConditionConfigurationValid),
	),
}}
