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
	var state, cure, remark string
	switch {
	case caller.Backends.Manifest != nil:
		unknown := notChecked(fmt.Sprintf("the backends of %s", caller.Ref), text.Reason(fmt.Sprintf("the files have %s, but none of its pods", caller.Backends.Manifest)))
		unknown.Object, unknown.Field = risk.Object, risk.Field
		return unknown, true
	case caller.Backends.Lack != "":
		state, cure = caller.Backends.Lack, "Repair its backend"
		if slices.ContainsFunc(caller.Backends.Unready, func(p *inventory.Pod) bool { return !p.Stuck && u.Now.Sub(p.UnreadySince) <= u.GracePeriod }) {
			risk.Unproven, remark = true, " One of its pods may be only starting."
		}
	// A budget that keeps a sole backend is a matter for drain-blocked.
	case ready.onOneNode() && !ready.areGuarded() && !mayPause(caller):
		state, cure, risk.Pools = "would lose its last backend in the drain of one node", "Run two backends with a PodDisruptionBudget", ready.pools()
		remark = ready.looseBudget()
	default:
		return Risk{}, false
	}
	if caller.Admission == nil {
		risk.Message = fmt.Sprintf("%s needs %s, which %s. Without it, %s. %s, or delete what is no longer used.%s", caller.Ref, caller.Backends.Service, state, harms[caller.Kind], cure, remark)
		return risk, true
	}
	refused := refusedBy(ctx, u, caller.Admission, ready, false)
	if refused == "" || refused == refusedIfAny {
		if perhaps := refusedBy(ctx, u, caller.Admission, ready, true); perhaps != refused {
			refused, risk.Unproven = perhaps, true
			remark += " Its namespaceSelector may spare them, since the labels of their namespace are not known."
		}
	}
	risk.Message = fmt.Sprintf("the webhook %q of %s fails closed, and its %s %s. Without it, %s. %s, or set failurePolicy: Ignore.%s",
		text.Shorten(caller.Admission.Name), caller.Ref, caller.Backends.Service, state, refused, cure, remark)
	if risk.Unproven = risk.Unproven || caller.Admission.Conditional || u.lacks(inventory.Namespaces) || refused == refusedIfAny; caller.Admission.Conditional {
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
// ifUnknown is what to assume of a namespace whose labels would decide, and are not known.
func refusedBy(ctx context.Context, u *Upgrade, webhook *inventory.Admission, backends pods, ifUnknown bool) string {
	takesNamespace := map[string]bool{}
	takesPodsIn := func(name string) bool {
		if !webhook.OnPods || ctx.Err() != nil {
			return false
		}
		if _, known := takesNamespace[name]; !known {
			takesNamespace[name] = u.lacks(inventory.Namespaces) || selectsNamespace(u, webhook.Namespaces, name, ifUnknown)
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

// selectsNamespace knows one label even of a namespace that files lack: the API server labels each with its name.
func selectsNamespace(u *Upgrade, selector labels.Selector, name string, ifUnknown bool) bool {
	own, isKnown := u.Namespaces[name]
	all := labels.Merge(own, labels.Set{corev1.LabelMetadataName: name})
	requirements, _ := selector.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		if !isKnown && r.Key() != corev1.LabelMetadataName {
			return !ifUnknown
		}
		return !r.Matches(all)
	})
}
