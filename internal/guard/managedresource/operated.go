package managedresource

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// isOperated reports whether an object is a workload only because an operator runs pods for it.
func isOperated(u *update, ref managedresources.Ref) bool {
	return workload.IsOperated(ref.GroupKind()) && !u.Policy.HasCustomHealth(ref.GroupVersionKind)
}

// possibleCureOfOperated says why the update may cure a workload whose pods an operator runs, or is empty. healthgate
// cannot tell what those pods reference, nor which workload is the operator.
func possibleCureOfOperated(u *update, unhealthy managedresources.Ref) string {
	if !isOperated(u, unhealthy) {
		return ""
	}
	for _, change := range u.Changes {
		if !workload.RunsPods(change.Ref().GroupKind()) {
			return "the change to " + describe(u.New, change.Ref()) + " may be the cure"
		}
	}
	return possibleOperator(u, unhealthy)
}

// possibleOperator says that the update may restart the operator of an unhealthy custom resource, or is empty. A kind
// with custom health holds a rollout all the same, since the policy asks for that.
func possibleOperator(u *update, unhealthy managedresources.Ref) string {
	if kinds.IsBuiltInGroup(unhealthy.Group) || unhealthy.Group == kinds.ManagedResource.Group || u.Policy.HasCustomHealth(unhealthy.GroupVersionKind) ||
		!slices.ContainsFunc(u.After.Objects, func(obj *managedresources.Object) bool { return servesOperatorOf(obj, unhealthy.Group) }) {
		return ""
	}
	return "the payload may hold the operator of " + describe(u.New, unhealthy) + ", whose restart may be the cure"
}

// servesOperatorOf reports whether an object defines a kind of the API group, or grants rights on it.
func servesOperatorOf(obj *managedresources.Object, group string) bool {
	if definition, ok := kinds.DefinitionIn(obj.Unstructured); ok {
		return definition.GroupKind().Group == group
	}
	if obj.GroupVersionKind().Group != rbacv1.GroupName {
		return false
	}
	var grant struct {
		Rules   []rbacv1.PolicyRule `json:"rules"`
		RoleRef rbacv1.RoleRef      `json:"roleRef"`
	}
	_ = kinds.Unmarshal(obj.Unstructured, &grant) // object-invalid reports this.
	return grant.RoleRef.Name == "cluster-admin" || slices.ContainsFunc(grant.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, group) || slices.Contains(rule.APIGroups, rbacv1.APIGroupAll)
	})
}
