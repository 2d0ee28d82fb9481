package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

var webhookUnavailable = rule{
	id:          "webhook-unavailable",
	description: "A fail-closed webhook on pods or nodes, a conversion webhook or an APIService has no ready backend, or would lose its last one in a drain",
	needs:       []inventory.Part{inventory.Pods, inventory.Budgets},
	uses:        []inventory.Part{inventory.Webhooks, inventory.Conversions, inventory.APIServices, inventory.Namespaces, inventory.Nodes},
	check:       checkWebhookUnavailable,
}

func checkWebhookUnavailable(ctx context.Context, u *Upgrade, report func(Risk)) {
	for _, caller := range u.Callers {
		risk, found := riskOfCaller(ctx, u, caller)
		if ctx.Err() != nil {
			report(notChecked("all of them", ctx.Err()))
			return
		}
		if found {
			report(risk)
		}
	}
}

func riskOfCaller(ctx context.Context, u *Upgrade, caller inventory.Caller) (_ Risk, found bool) {
	risk, ready := Risk{Object: caller.Key(), Field: caller.Field}, pods(caller.Backends.Ready)
	var state, cure string
	switch {
	case caller.Backends.Lack != "":
		state, cure = caller.Backends.Lack, "Repair its backend"
	// A budget that keeps a sole backend is a matter for drain-blocked.
	case ready.onOneNode() && !ready.areGuarded() && !mayPause(caller):
		state, cure, risk.Pools = "would lose its last backend in the drain of one node", "Run two backends with a PodDisruptionBudget", ready.pools()
	default:
		return Risk{}, false
	}
	if caller.Admission == nil {
		risk.Message = fmt.Sprintf("%s needs %s, which %s. Without it, %s. %s, or delete what is no longer used.", caller.Ref, caller.Backends.Service, state, harms[caller.Kind], cure)
		return risk, true
	}
	refused := refusedBy(ctx, u, caller.Admission, ready)
	risk.Message = fmt.Sprintf("the webhook %q of %s fails closed, and its %s %s. Without it, %s. %s, or set failurePolicy: Ignore.",
		text.Shorten(caller.Admission.Name), caller.Ref, caller.Backends.Service, state, refused, cure)
	if risk.Unproven = caller.Admission.Conditional || u.lacks(inventory.Namespaces) || refused == refusedIfAny; caller.Admission.Conditional {
		risk.Message += " Its matchConditions may spare them."
	}
	return risk, refused != ""
}

// mayPause reports whether a short gap in a backend is as its platform means it. GKE and metrics-server's own manifests
// run one replica, and the owner of a Shoot cannot scale Gardener's components.
func mayPause(caller inventory.Caller) bool {
	_, group, _ := strings.Cut(caller.Name, ".")
	return caller.Kind == "APIService" && group == "metrics.k8s.io" || caller.Backends.Ready[0].Workload.OfGardener
}

var harms = map[string]string{
	"APIService":               "its API is down, discovery fails, and no namespace can be deleted",
	"CustomResourceDefinition": "its objects cannot be read in every version, which stalls the garbage collector after a restart",
}

// refusedIfAny is true, but a drain would not run into it.
const refusedIfAny = "pods are refused in namespaces that have none yet"

// refusedBy says what the webhook would refuse. It is empty if its selectors take in nothing that a roll touches.
func refusedBy(ctx context.Context, u *Upgrade, webhook *inventory.Admission, backends pods) string {
	takesNamespace := map[string]bool{}
	takesPodsIn := func(name string) bool {
		if !webhook.OnPods || ctx.Err() != nil {
			return false
		}
		if _, known := takesNamespace[name]; !known {
			takesNamespace[name] = u.lacks(inventory.Namespaces) || webhook.Namespaces.Matches(labels.Merge(u.Namespaces[name], labels.Set{corev1.LabelMetadataName: name}))
		}
		return takesNamespace[name]
	}
	takesPod := func(p *inventory.Pod) bool {
		return takesPodsIn(p.Workload.Namespace) && webhook.Objects.Matches(labels.Set(p.Labels))
	}
	// The namespace selector does not apply to a node.
	takesNode := func(n *inventory.Node) bool {
		return webhook.OnNodes && ctx.Err() == nil && webhook.Objects.Matches(labels.Set(n.Labels))
	}
	switch {
	case slices.ContainsFunc(backends, takesPod):
		return "pods are refused, its own among them"
	case slices.ContainsFunc(u.Pods, takesPod), webhook.OnPods && webhook.Objects.Empty() && webhook.Namespaces.Empty():
		return "pods are refused"
	case slices.ContainsFunc(u.Nodes, takesNode), webhook.OnNodes && webhook.Objects.Empty() && u.lacks(inventory.Nodes):
		return "nodes are refused"
	case len(backends) == 0 && webhook.Objects.Empty() && slices.ContainsFunc(slices.Collect(maps.Keys(u.Namespaces)), takesPodsIn):
		return refusedIfAny
	default:
		return ""
	}
}
