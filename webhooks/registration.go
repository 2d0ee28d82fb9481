package webhooks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/roles"
)

// Registration says how the API server is to call the webhooks.
type Registration struct {
	// URL is the server's base address. If it is empty, the API server goes through Service and ServicePort.
	URL         string
	Service     types.NamespacedName
	ServicePort int32
	// FailClosed refuses updates while the validating webhooks cannot be reached.
	FailClosed bool
	// Own is the ManagedResource that deploys healthgate, if any.
	Own types.NamespacedName
	// Secrets are the payload Secrets whose edits are judged. No other Secret is sent to healthgate.
	Secrets []types.NamespacedName
	// Roles are those that get webhooks.
	Roles roles.Set
	// HasAPI reports whether the cluster has a kind. Only those get webhooks.
	HasAPI func(context.Context, schema.GroupVersionKind) (bool, error)
}

// Webhooks returns the entries of the two webhook configurations under a policy that has its defaults. They lack the
// CA bundle. Every field that the API server would default is set, so that they compare equal to the stored ones.
func (r Registration) Webhooks(ctx context.Context, policy v1alpha1.PolicySpec) ([]admissionregistrationv1.ValidatingWebhook, []admissionregistrationv1.MutatingWebhook, error) {
	var (
		validating []admissionregistrationv1.ValidatingWebhook
		mutating   []admissionregistrationv1.MutatingWebhook
		present    = map[schema.GroupVersionKind]bool{}
	)
	for _, h := range hooks {
		if !r.Roles.Has(h.role) || h.wanted != nil && !h.wanted(policy) || h.unneeded != nil && h.unneeded(r) {
			continue
		}
		for _, gvk := range h.needs() {
			if _, asked := present[gvk]; !asked {
				var err error
				if present[gvk], err = r.HasAPI(ctx, gvk); err != nil {
					return nil, nil, fmt.Errorf("discovering %s: %w", h.resource, err)
				}
			}
		}
		if !slices.ContainsFunc(h.needs(), func(gvk schema.GroupVersionKind) bool { return present[gvk] }) {
			continue
		}
		w := r.webhook(h)
		if !h.mutating {
			validating = append(validating, failOpenIn(h.failsOpenIn, w)...)
			continue
		}
		reinvocation := admissionregistrationv1.NeverReinvocationPolicy
		if h.reinvoked {
			reinvocation = admissionregistrationv1.IfNeededReinvocationPolicy
		}
		mutating = append(mutating, admissionregistrationv1.MutatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
			SideEffects: w.SideEffects, TimeoutSeconds: w.TimeoutSeconds, AdmissionReviewVersions: w.AdmissionReviewVersions,
			ReinvocationPolicy: &reinvocation,
		})
	}
	return validating, mutating, nil
}

// failOpenIn splits a webhook that fails closed into two with the same route, of which one fails open in the namespaces.
func failOpenIn(namespaces []string, closed admissionregistrationv1.ValidatingWebhook) []admissionregistrationv1.ValidatingWebhook {
	if len(namespaces) == 0 || *closed.FailurePolicy == admissionregistrationv1.Ignore {
		return []admissionregistrationv1.ValidatingWebhook{closed}
	}
	restrict := func(selector *metav1.LabelSelector, operator metav1.LabelSelectorOperator) {
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: operator, Values: slices.Clone(namespaces)})
	}
	open := *closed.DeepCopy()
	open.Name, open.FailurePolicy = "system-"+closed.Name, new(admissionregistrationv1.Ignore)
	restrict(closed.NamespaceSelector, metav1.LabelSelectorOpNotIn)
	restrict(open.NamespaceSelector, metav1.LabelSelectorOpIn)
	return []admissionregistrationv1.ValidatingWebhook{closed, open}
}

func (r Registration) webhook(h hook) admissionregistrationv1.ValidatingWebhook {
	failurePolicy := admissionregistrationv1.Ignore
	if r.FailClosed && h.mayFailClosed {
		failurePolicy = admissionregistrationv1.Fail
	}
	var conditions []admissionregistrationv1.MatchCondition
	if h.matches != nil {
		conditions = h.matches(r)
	}
	namespaces := []metav1.LabelSelectorRequirement{{Key: v1alpha1.LabelMode, Operator: metav1.LabelSelectorOpNotIn, Values: []string{string(v1alpha1.ModeOff)}}}
	if h.onlyIn != nil {
		namespaces = append(namespaces, metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: h.onlyIn(r)})
	}
	var clientConfig admissionregistrationv1.WebhookClientConfig
	if r.URL != "" {
		clientConfig.URL = new(strings.TrimSuffix(r.URL, "/") + h.path())
	} else {
		clientConfig.Service = &admissionregistrationv1.ServiceReference{
			Namespace: r.Service.Namespace, Name: r.Service.Name, Port: new(r.ServicePort), Path: new(h.path()),
		}
	}
	return admissionregistrationv1.ValidatingWebhook{
		Name:         h.name(),
		ClientConfig: clientConfig,
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: h.operations,
			Rule: admissionregistrationv1.Rule{
				APIGroups: []string{h.group}, APIVersions: h.versions, Resources: []string{h.endpoint()},
				Scope: new(admissionregistrationv1.AllScopes),
			},
		}},
		NamespaceSelector:       &metav1.LabelSelector{MatchExpressions: namespaces},
		ObjectSelector:          &metav1.LabelSelector{},
		MatchConditions:         conditions,
		MatchPolicy:             new(admissionregistrationv1.Equivalent),
		FailurePolicy:           &failurePolicy,
		SideEffects:             new(admissionregistrationv1.SideEffectClassNoneOnDryRun),
		TimeoutSeconds:          new(int32(timeoutSeconds)),
		AdmissionReviewVersions: []string{"v1"},
	}
}
