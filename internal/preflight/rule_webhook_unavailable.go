package preflight

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

var webhookUnavailable = rule{
	id:          "webhook-unavailable",
	description: "A fail-closed webhook on pods or nodes, a conversion webhook or an APIService has no ready backend, or would lose its last one in a drain",
	needs:       []inventory.Part{inventory.Nodes, inventory.Pods, inventory.Budgets},
	uses:        []inventory.Part{inventory.Webhooks, inventory.Conversions, inventory.APIServices, inventory.Namespaces},
	check:       checkWebhookUnavailable,
}

func checkWebhookUnavailable(ctx context.Context, u *Upgrade) (risks []Risk) {
	for _, caller := range u.Callers {
		risk, ready := Risk{Object: caller.Key(), Field: caller.Field}, pods(caller.Backends.Ready)
		var state, cure string
		switch {
		case ctx.Err() != nil:
			return append(risks, notChecked("all of them", ctx.Err()))
		case caller.Backends.Lack != "":
			state, cure = caller.Backends.Lack, "Repair its backend"
		// A budget that keeps a sole backend is a matter for drain-blocked.
		case ready.onOneNode() && !ready.areGuarded():
			state, cure, risk.Pools = "would lose its last backend in the drain of one node", "Run two backends with a PodDisruptionBudget", ready.pools()
		default:
			continue
		}
		if caller.Admission == nil {
			risk.Message = fmt.Sprintf("%s needs %s, which %s. Without it, %s. %s, or delete what is no longer used.", caller.Ref, caller.Backends.Service, state, harms[caller.Kind], cure)
		} else if refused := refusedBy(u, caller.Admission, ready); refused != "" {
			risk.Message = fmt.Sprintf("the webhook %q of %s fails closed, and its %s %s. Without it, %s. %s, or set failurePolicy: Ignore.",
				text.Shorten(caller.Admission.Name), caller.Ref, caller.Backends.Service, state, refused, cure)
			if risk.Unproven = caller.Admission.Conditional || u.lacks(inventory.Namespaces); caller.Admission.Conditional {
				risk.Message += " Its matchConditions may spare them."
			}
		} else {
			continue
		}
		risks = append(risks, risk)
	}
	return risks
}

var harms = map[string]string{
	"APIService":               "its API is down, discovery fails, and no namespace can be deleted",
	"CustomResourceDefinition": "its objects cannot be read in every version, which stalls the garbage collector after a restart",
}

// refusedBy says what the webhook would refuse. It is empty if its selectors take in nothing that a roll touches.
func refusedBy(u *Upgrade, webhook *inventory.Admission, backends pods) string {
	takesPod := func(p *inventory.Pod) bool {
		if !webhook.OnPods || !webhook.Objects.Matches(labels.Set(p.Labels)) {
			return false
		}
		namespace := p.Workload.Namespace
		return u.lacks(inventory.Namespaces) || webhook.Namespaces.Matches(labels.Merge(u.Namespaces[namespace], labels.Set{corev1.LabelMetadataName: namespace}))
	}
	// The namespace selector does not apply to a node.
	takesNode := func(n *inventory.Node) bool { return webhook.OnNodes && webhook.Objects.Matches(labels.Set(n.Labels)) }
	switch {
	case slices.ContainsFunc(backends, takesPod):
		return "pods are refused, its own among them"
	case slices.ContainsFunc(u.Pods, takesPod), webhook.OnPods && webhook.Objects.Empty() && webhook.Namespaces.Empty():
		return "pods are refused"
	case slices.ContainsFunc(u.Nodes, takesNode):
		return "nodes are refused"
	default:
		return ""
	}
}
