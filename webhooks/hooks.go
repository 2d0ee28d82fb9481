// Package webhooks turns AdmissionReviews into questions for the gate, and its verdicts into responses. It holds no
// decision of its own.
package webhooks

import (
	"path"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
)

// hook is one webhook. Its route and its registration both come from here.
type hook struct {
	guarded
	subresource string
	operations  []admissionregistrationv1.OperationType
	matches     func(own types.NamespacedName) []admissionregistrationv1.MatchCondition
	handle      handler
	// mutating hooks always fail open. Validating ones fail closed on request if they are gates.
	mutating, isGate bool
}

// guarded is a kind of object that healthgate has webhooks for.
type guarded struct {
	kind     schema.GroupVersionKind
	resource string
}

var (
	managedResources = guarded{kinds.ManagedResource, "managedresources"}
	shoots           = guarded{kinds.Shoot, "shoots"}
	policies         = guarded{v1alpha1.GroupVersion.WithKind("HealthGatePolicy"), "healthgatepolicies"}

	onUpdate         = []admissionregistrationv1.OperationType{admissionregistrationv1.Update}
	onCreateOrUpdate = []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update}
)

var hooks = []hook{
	{guarded: managedResources, operations: onCreateOrUpdate, matches: matchManagedResources, isGate: true, handle: validate((*gate.Gate).JudgeManagedResource)},
	{guarded: managedResources, operations: onUpdate, matches: matchManagedResources, mutating: true, handle: stamp((*gate.Gate).StampManagedResource)},
	{guarded: managedResources, subresource: "status", operations: onUpdate, matches: matchManagedResourceStatus, mutating: true, handle: inject(injectManagedResource)},

	{guarded: shoots, operations: onUpdate, matches: matchShoots, isGate: true, handle: validate((*gate.Gate).JudgeShoot)},
	{guarded: shoots, operations: onUpdate, matches: matchShoots, mutating: true, handle: stamp((*gate.Gate).StampShoot)},
	{guarded: shoots, subresource: "status", operations: onUpdate, matches: matchShootStatus, mutating: true, handle: inject(injectShoot)},

	{guarded: policies, operations: onCreateOrUpdate, matches: matchAll, handle: validatePolicy},
}

// endpoint is the resource as a rule names it.
func (h hook) endpoint() string { return path.Join(h.resource, h.subresource) }

func (h hook) name() string { return strings.ReplaceAll(h.endpoint(), "/", "-") + ".healthgate.dev" }

func (h hook) path() string {
	if h.mutating {
		return "/mutate/" + h.endpoint()
	}
	return "/validate/" + h.endpoint()
}
