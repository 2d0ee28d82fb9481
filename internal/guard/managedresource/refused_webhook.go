package managedresource

import (
	"context"
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

var webhookKinds = []schema.GroupKind{
	{Group: admissionregistrationv1.GroupName, Kind: "MutatingWebhookConfiguration"},
	{Group: admissionregistrationv1.GroupName, Kind: "ValidatingWebhookConfiguration"},
}

// podWebhook has the fields that both kinds of webhook share.
type podWebhook = admissionregistrationv1.ValidatingWebhook

// refusedByOwnWebhook finds the payload's webhooks that cannot come back once all their pods are gone.
func refusedByOwnWebhook(ctx context.Context, u *update) []gate.Finding {
	d := u.Desired()
	bearsOnAny := len(d.Changed(append(slices.Clip(desired.WorkloadKinds), kinds.Service, kinds.Namespace)...)) > 0
	var configurations []desired.Object
	for _, kind := range webhookKinds {
		for _, obj := range d.After.Own(kind, "") {
			if bearsOnAny || d.Changes(obj.Ref()) {
				configurations = append(configurations, obj)
			}
		}
	}
	name := func(obj desired.Object) string { return "who serves " + describe(u.New, obj.Ref()) }
	findings, gap := checkEach(ctx, u, configurations, name, func(obj desired.Object) (findings []gate.Finding, _ error) {
		for _, hook := range closedOnPods(obj) {
			servers, err := lockedOut(ctx, d.After, hook)
			if err != nil {
				return findings, err
			}
			if len(servers) > 0 && !slices.ContainsFunc(closedOnPods(d.Predecessor(ctx, obj)), func(old podWebhook) bool {
				earlier, _ := lockedOut(ctx, d.Before, old)
				return old.Name == hook.Name && len(earlier) > 0
			}) {
				findings = append(findings, gate.Finding{Object: key(obj.Ref()), Field: "webhooks", Message: fmt.Sprintf(
					"webhook %q of %s fails closed, and covers the pods of %s, which serve it. While none of them runs, none can be created. Leave them out with a selector.",
					text.Shorten(hook.Name), describe(u.New, obj.Ref()), describeUsers(u, servers))})
			}
		}
		return findings, nil
	})
	return append(findings, gap...)
}

// closedOnPods returns the webhooks that a Service serves, and without whose answer no pod that they select is created.
// One with match conditions may leave its own pods out.
func closedOnPods(obj desired.Object) []podWebhook {
	var configuration admissionregistrationv1.ValidatingWebhookConfiguration
	if !obj.Exists() || kinds.Unmarshal(obj.Unstructured, &configuration) != nil {
		return nil
	}
	return slices.DeleteFunc(configuration.Webhooks, func(hook podWebhook) bool {
		return ptr.Deref(hook.FailurePolicy, "") == admissionregistrationv1.Ignore || hook.ClientConfig.Service == nil ||
			len(hook.MatchConditions) > 0 || !slices.ContainsFunc(hook.Rules, coversNewPods)
	})
}

func coversNewPods(r admissionregistrationv1.RuleWithOperations) bool {
	return hasAny(r.Operations, "*", "CREATE") && hasAny(r.APIGroups, "*", "") && hasAny(r.APIVersions, "*", "v1") &&
		hasAny(r.Resources, "*", "*/*", "pods", "pods/*") && ptr.Deref(r.Scope, "") != admissionregistrationv1.ClusterScope
}

func hasAny[T ~string](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}

// lockedOut returns the workloads behind the webhook's Service, if the webhook selects the pods of them all.
func lockedOut(ctx context.Context, state *desired.State, hook podWebhook) ([]desired.Workload, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	namespace := hook.ClientConfig.Service.Namespace
	obj, err := state.Get(ctx, managedresources.Ref{GroupVersionKind: kinds.Service.WithVersion("v1"), Namespace: namespace, Name: hook.ClientConfig.Service.Name})
	service := selectingService(obj)
	if service == nil {
		return nil, err
	}
	servers := desired.Selected(state.OwnWorkloads(namespace), selectorOf(service))
	if len(servers) == 0 {
		others, err := state.OtherWorkloads(ctx, namespace)
		if servers = desired.Selected(others, selectorOf(service)); len(servers) == 0 {
			return nil, err
		}
	}
	if slices.ContainsFunc(servers, func(w desired.Workload) bool { return !selects(hook.ObjectSelector, w.PodLabels) }) {
		return nil, nil
	}
	if hook.NamespaceSelector != nil {
		if namespaceLabels, err := state.NamespaceLabels(ctx, namespace); err != nil || !selects(hook.NamespaceSelector, namespaceLabels) {
			return nil, err
		}
	}
	return servers, nil
}

// selects takes a webhook's selector, which selects everything if it is not set.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(set)
}
