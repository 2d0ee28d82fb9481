package validation

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func checkRole(r *report, role *rbacv1.ClusterRole) {
	clusterWide := role.Kind == "ClusterRole"
	for i, rule := range role.Rules {
		path := field.NewPath("rules").Index(i)
		r.require(path.Child("verbs"), len(rule.Verbs) > 0)
		if len(rule.NonResourceURLs) == 0 {
			r.require(path.Child("apiGroups"), len(rule.APIGroups) > 0)
			r.require(path.Child("resources"), len(rule.Resources) > 0)
			continue
		}
		r.must(path.Child("nonResourceURLs"), clusterWide, "only a ClusterRole can have them")
		r.must(path.Child("nonResourceURLs"), len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) == 0, "they need a rule without resources")
	}
	if aggregation := role.AggregationRule; aggregation != nil && clusterWide {
		path := field.NewPath("aggregationRule", "clusterRoleSelectors")
		r.require(path, len(aggregation.ClusterRoleSelectors) > 0)
		for i := range aggregation.ClusterRoleSelectors {
			r.selector(path.Index(i), &aggregation.ClusterRoleSelectors[i])
		}
	}
}

func checkRoleBinding(r *report, binding *rbacv1.RoleBinding) {
	clusterWide, roles := binding.Kind == "ClusterRoleBinding", []string{"ClusterRole"}
	if !clusterWide {
		roles = append(roles, "Role")
	}
	rbacGroup := func(path *field.Path, group string) {
		r.must(path.Child("apiGroup"), group == "" || group == rbacv1.GroupName, "must be "+rbacv1.GroupName)
	}
	roleRef := field.NewPath("roleRef")
	rbacGroup(roleRef, binding.RoleRef.APIGroup)
	oneOf(r, roleRef.Child("kind"), &binding.RoleRef.Kind, roles...)
	r.format(roleRef.Child("name"), binding.RoleRef.Name, content.IsPathSegmentName)

	for i, subject := range binding.Subjects {
		path := field.NewPath("subjects").Index(i)
		oneOf(r, path.Child("kind"), &subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
		if subject.Kind != rbacv1.ServiceAccountKind {
			r.require(path.Child("name"), subject.Name != "")
			rbacGroup(path, subject.APIGroup)
			continue
		}
		r.format(path.Child("name"), subject.Name, content.IsDNS1123Subdomain)
		r.must(path.Child("apiGroup"), subject.APIGroup == "", "must be empty for a ServiceAccount")
		r.require(path.Child("namespace"), subject.Namespace != "" || !clusterWide)
	}
}
