package validation

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func checkPolicy(r *report, policy *admissionregistrationv1.ValidatingAdmissionPolicy) {
	r.format(field.NewPath("metadata", "name"), policy.Name, content.IsDNS1123Subdomain)
	path, spec := field.NewPath("spec"), policy.Spec
	oneOf(r, path.Child("failurePolicy"), spec.FailurePolicy, "Fail", "Ignore")
	r.require(path.Child("matchConstraints", "resourceRules"), spec.MatchConstraints != nil && len(spec.MatchConstraints.ResourceRules) > 0)
	checkMatchResources(r, path.Child("matchConstraints"), spec.MatchConstraints)
	checkMatchConditions(r, path.Child("matchConditions"), spec.MatchConditions)
	r.require(path.Child("validations"), len(spec.Validations)+len(spec.AuditAnnotations) > 0)
	for i, validation := range spec.Validations {
		r.expression(path.Child("validations").Index(i).Child("expression"), validation.Expression)
	}
	for i, variable := range spec.Variables {
		r.require(path.Child("variables").Index(i).Child("name"), variable.Name != "")
		r.expression(path.Child("variables").Index(i).Child("expression"), variable.Expression)
	}
}

func checkPolicyBinding(r *report, binding *admissionregistrationv1.ValidatingAdmissionPolicyBinding) {
	r.format(field.NewPath("metadata", "name"), binding.Name, content.IsDNS1123Subdomain)
	path, spec := field.NewPath("spec"), binding.Spec
	r.format(path.Child("policyName"), spec.PolicyName, content.IsDNS1123Subdomain)
	checkMatchResources(r, path.Child("matchResources"), spec.MatchResources)

	path = path.Child("validationActions")
	r.require(path, len(spec.ValidationActions) > 0)
	actions := sets.New[string]()
	for i, action := range spec.ValidationActions {
		oneOf(r, path.Index(i), &action, "Audit", "Deny", "Warn")
		r.unique(path.Index(i), string(action), actions)
	}
	r.must(path, !actions.HasAll("Deny", "Warn"), "must not have both Deny and Warn")
}

func checkMatchResources(r *report, path *field.Path, match *admissionregistrationv1.MatchResources) {
	if match == nil {
		return
	}
	oneOf(r, path.Child("matchPolicy"), match.MatchPolicy, "Equivalent", "Exact")
	r.selector(path.Child("namespaceSelector"), match.NamespaceSelector)
	r.selector(path.Child("objectSelector"), match.ObjectSelector)
	for i, rule := range match.ResourceRules {
		checkAdmissionRule(r, path.Child("resourceRules").Index(i), rule.RuleWithOperations)
	}
	for i, rule := range match.ExcludeResourceRules {
		checkAdmissionRule(r, path.Child("excludeResourceRules").Index(i), rule.RuleWithOperations)
	}
}
