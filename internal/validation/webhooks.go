package validation

import (
	"net/url"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func checkWebhooks(r *report, configuration *admissionregistrationv1.MutatingWebhookConfiguration) {
	r.format(field.NewPath("metadata", "name"), configuration.Name, content.IsDNS1123Subdomain)
	names := sets.New[string]()
	for i, hook := range configuration.Webhooks {
		path := field.NewPath("webhooks").Index(i)
		r.must(path.Child("name"), len(validation.IsFullyQualifiedName(path, hook.Name)) == 0, "must be a lower-case domain name with at least three parts")
		r.unique(path.Child("name"), hook.Name, names)

		r.require(path.Child("sideEffects"), hook.SideEffects != nil)
		oneOf(r, path.Child("sideEffects"), hook.SideEffects, "None", "NoneOnDryRun")
		oneOf(r, path.Child("failurePolicy"), hook.FailurePolicy, "Fail", "Ignore")
		oneOf(r, path.Child("matchPolicy"), hook.MatchPolicy, "Equivalent", "Exact")
		if configuration.Kind == "MutatingWebhookConfiguration" {
			oneOf(r, path.Child("reinvocationPolicy"), hook.ReinvocationPolicy, "IfNeeded", "Never")
		}
		timeout := ptr.Deref(hook.TimeoutSeconds, 1)
		r.must(path.Child("timeoutSeconds"), timeout >= 1 && timeout <= 30, "must be from 1 to 30")

		r.selector(path.Child("namespaceSelector"), hook.NamespaceSelector)
		r.selector(path.Child("objectSelector"), hook.ObjectSelector)
		checkClientConfig(r, path.Child("clientConfig"), hook.ClientConfig)
		checkReviewVersions(r, path.Child("admissionReviewVersions"), hook.AdmissionReviewVersions)
		checkMatchConditions(r, path.Child("matchConditions"), hook.MatchConditions)
		for j, rule := range hook.Rules {
			checkAdmissionRule(r, path.Child("rules").Index(j), rule)
		}
	}
}

func checkClientConfig(r *report, path *field.Path, config admissionregistrationv1.WebhookClientConfig) {
	r.must(path, (config.URL == nil) != (config.Service == nil), "needs either url or service")
	if config.URL != nil {
		u, err := url.Parse(*config.URL)
		r.must(path.Child("url"), err == nil && u.Scheme == "https" && u.Host != "" && u.User == nil && u.RawQuery+u.Fragment == "",
			"must be an https URL without a user, query or fragment")
	}
	service := config.Service
	if service == nil {
		return
	}
	path = path.Child("service")
	r.require(path.Child("name"), service.Name != "")
	r.require(path.Child("namespace"), service.Namespace != "")
	r.must(path.Child("port"), len(validation.IsValidPortNum(int(ptr.Deref(service.Port, 1)))) == 0, "must be from 1 to 65535")
	if route := ptr.Deref(service.Path, ""); route != "" && route != "/" {
		segments, absolute := strings.CutPrefix(strings.TrimSuffix(route, "/"), "/")
		isNoName := func(segment string) bool { return len(content.IsDNS1123Subdomain(segment)) > 0 }
		r.must(path.Child("path"), absolute && !slices.ContainsFunc(strings.Split(segments, "/"), isNoName),
			"must start with '/', and have only lower-case letters, digits, '-' and '.' between its slashes")
	}
}

// checkReviewVersions does not ask for a version that the server knows, since a later server may know more.
func checkReviewVersions(r *report, path *field.Path, versions []string) {
	r.require(path, len(versions) > 0)
	seen := sets.New[string]()
	for i, version := range versions {
		r.format(path.Index(i), version, validation.IsDNS1035Label)
		r.unique(path.Index(i), version, seen)
	}
}

func checkMatchConditions(r *report, path *field.Path, conditions []admissionregistrationv1.MatchCondition) {
	names := sets.New[string]()
	for i, condition := range conditions {
		r.format(path.Index(i).Child("name"), condition.Name, content.IsLabelKey)
		r.unique(path.Index(i).Child("name"), condition.Name, names)
		r.expression(path.Index(i).Child("expression"), condition.Expression)
	}
}

func checkAdmissionRule(r *report, path *field.Path, rule admissionregistrationv1.RuleWithOperations) {
	listOrWildcard(r, path.Child("operations"), rule.Operations, "*")
	listOrWildcard(r, path.Child("apiGroups"), rule.APIGroups, "*")
	listOrWildcard(r, path.Child("apiVersions"), rule.APIVersions, "*")
	listOrWildcard(r, path.Child("resources"), rule.Resources, "*/*")
	for i := range rule.Operations {
		oneOf(r, path.Child("operations").Index(i), &rule.Operations[i], "*", "CONNECT", "CREATE", "DELETE", "UPDATE")
	}
	for name, list := range map[string][]string{"apiVersions": rule.APIVersions, "resources": rule.Resources} {
		r.must(path.Child(name), !slices.Contains(list, ""), "must have no empty entry")
	}
	oneOf(r, path.Child("scope"), rule.Scope, "*", "Cluster", "Namespaced")
}

func listOrWildcard[T ~string](r *report, path *field.Path, list []T, wildcard T) {
	r.require(path, len(list) > 0)
	r.must(path, len(list) < 2 || !slices.Contains(list, wildcard), "the wildcard must stand alone")
}
