package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Caller is something for which the API server calls a Service, and fails requests if nothing answers.
type Caller struct {
	Ref
	Field    string
	Backends Backends
	// Admission is nil for a conversion webhook or an APIService.
	Admission *Admission
}

// Admission is a fail-closed webhook on a request that the replacement of a node needs.
type Admission struct {
	Name string
	// OnPods and OnNodes say whose requests it takes.
	OnPods, OnNodes bool
	// Namespaces and Objects are its selectors.
	Namespaces, Objects labels.Selector
	// Conditional is set if it has match conditions.
	Conditional bool
}

// requests are those without which no pod moves and no node joins, by resource.
var requests = map[string][]admissionregistrationv1.OperationType{
	"pods":          {admissionregistrationv1.Create, admissionregistrationv1.Delete},
	"pods/binding":  {admissionregistrationv1.Create},
	"pods/eviction": {admissionregistrationv1.Create},
	"pods/status":   {admissionregistrationv1.Update},
	"nodes":         {admissionregistrationv1.Create, admissionregistrationv1.Update, admissionregistrationv1.Delete},
	"nodes/status":  {admissionregistrationv1.Update},
}

// takes reports whether one of the rules matches such a request for pods or for nodes, which have that scope.
func takes(rules []admissionregistrationv1.RuleWithOperations, resource string, scope admissionregistrationv1.ScopeType) bool {
	has := func(list []string, values ...string) bool {
		return slices.ContainsFunc(list, func(entry string) bool { return slices.Contains(values, entry) })
	}
	for request, operations := range requests {
		main, sub, _ := strings.Cut(request, "/")
		patterns := []string{request, "*/*", main + "/*", strings.TrimSuffix("*/"+sub, "/")}
		for _, rule := range rules {
			if main == resource && has(rule.APIGroups, "", "*") && has(rule.APIVersions, "v1", "*") && has(rule.Resources, patterns...) &&
				slices.Contains([]admissionregistrationv1.ScopeType{scope, admissionregistrationv1.AllScopes}, ptr.Deref(rule.Scope, scope)) &&
				sets.New(rule.Operations...).HasAny(append(operations, admissionregistrationv1.OperationAll)...) {
				return true
			}
		}
	}
	return false
}

func (r *reader) readWebhooks(ctx context.Context) error {
	return cmp.Or(
		each(ctx, r, &admissionregistrationv1.MutatingWebhookConfigurationList{}, func(config *admissionregistrationv1.MutatingWebhookConfiguration) (err error) {
			for i, w := range config.Webhooks {
				err = cmp.Or(err, r.addWebhook(ctx, Ref{Kind: "MutatingWebhookConfiguration", Name: config.Name}, i, admissionregistrationv1.ValidatingWebhook{
					Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
					NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
				}))
			}
			return err
		}),
		each(ctx, r, &admissionregistrationv1.ValidatingWebhookConfigurationList{}, func(config *admissionregistrationv1.ValidatingWebhookConfiguration) (err error) {
			for i, w := range config.Webhooks {
				err = cmp.Or(err, r.addWebhook(ctx, Ref{Kind: "ValidatingWebhookConfiguration", Name: config.Name}, i, w))
			}
			return err
		}),
	)
}

// addWebhook passes over one that is called by URL, since nothing in the cluster shows what is behind that.
func (r *reader) addWebhook(ctx context.Context, config Ref, i int, w admissionregistrationv1.ValidatingWebhook) error {
	admission := &Admission{
		Name: w.Name, Namespaces: selectorOf(w.NamespaceSelector), Objects: selectorOf(w.ObjectSelector), Conditional: len(w.MatchConditions) > 0,
		OnPods: takes(w.Rules, "pods", admissionregistrationv1.NamespacedScope), OnNodes: takes(w.Rules, "nodes", admissionregistrationv1.ClusterScope),
	}
	to := w.ClientConfig.Service
	if to == nil || ptr.Deref(w.FailurePolicy, admissionregistrationv1.Fail) != admissionregistrationv1.Fail || !admission.OnPods && !admission.OnNodes {
		return nil
	}
	r.keep(len(w.Name) + 6*(w.NamespaceSelector.Size()+w.ObjectSelector.Size()))
	return r.addCaller(ctx, Caller{Ref: config, Field: fmt.Sprintf("webhooks[%d]", i), Admission: admission}, to.Namespace, to.Name, to.Port)
}

// selectorOf takes a missing selector for one that matches all, as the API server's defaults do.
func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	if err != nil {
		return labels.Everything()
	}
	return parsed
}

func (r *reader) readConversions(ctx context.Context) error {
	return each(ctx, r, &apiextensionsv1.CustomResourceDefinitionList{}, func(crd *apiextensionsv1.CustomResourceDefinition) error {
		versions := sets.New(crd.Status.StoredVersions...)
		for i := range crd.Spec.Versions {
			if v := &crd.Spec.Versions[i]; v.Served || v.Storage {
				versions.Insert(v.Name)
			}
		}
		conversion := ptr.Deref(crd.Spec.Conversion, apiextensionsv1.CustomResourceConversion{})
		// With one version there is nothing to convert.
		if len(versions) < 2 || conversion.Strategy != apiextensionsv1.WebhookConverter || conversion.Webhook == nil ||
			conversion.Webhook.ClientConfig == nil || conversion.Webhook.ClientConfig.Service == nil {
			return nil
		}
		to := conversion.Webhook.ClientConfig.Service
		return r.addCaller(ctx, Caller{Ref: Ref{Kind: kinds.CustomResourceDefinition.Kind, Name: crd.Name}, Field: "spec.conversion"}, to.Namespace, to.Name, to.Port)
	})
}

func (r *reader) readAPIServices(ctx context.Context) error {
	return each(ctx, r, &apiregistrationv1.APIServiceList{}, func(api *apiregistrationv1.APIService) error {
		if to := api.Spec.Service; to != nil {
			return r.addCaller(ctx, Caller{Ref: Ref{Kind: "APIService", Name: api.Name}, Field: "spec.service"}, to.Namespace, to.Name, to.Port)
		}
		return nil
	})
}

func (r *reader) addCaller(ctx context.Context, caller Caller, namespace, name string, port *int32) error {
	const https = 443
	to := service{Ref{kinds.Service.Kind, namespace, name}, ptr.Deref(port, https)}
	// One configuration can have thousands of webhooks.
	if err := r.mayGoOn(ctx); err != nil {
		return err
	}
	if _, known := r.backends[to]; !known {
		backends, err := r.backendsOf(ctx, to)
		if err != nil {
			return err
		}
		r.backends[to] = backends
	}
	r.keep(len(caller.Name) + len(namespace) + len(name))
	caller.Backends = r.backends[to]
	r.cluster.Callers = append(r.cluster.Callers, caller)
	return nil
}
