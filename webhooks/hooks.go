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
	"github.com/healthgate/healthgate/internal/roles"
)

// hook is one webhook. Its route and its registration both come from here.
type hook struct {
	guarded
	subresource string
	// prefix tells apart the hooks for resources of the same name.
	prefix string
	// wanted is nil if the hook is registered under every policy.
	wanted     func(v1alpha1.PolicySpec) bool
	operations []admissionregistrationv1.OperationType
	matches    func(own types.NamespacedName) []admissionregistrationv1.MatchCondition
	handle     handler
	// mutating hooks always fail open. Validating ones fail closed on request if they are gates.
	mutating, isGate bool
}

// guarded is a kind of object that healthgate has webhooks for.
type guarded struct {
	group          string
	versions       []string
	kind, resource string
	role           roles.Role
}

func oneVersion(gvk schema.GroupVersionKind, resource string, role roles.Role) guarded {
	return guarded{gvk.Group, []string{gvk.Version}, gvk.Kind, resource, role}
}

func (g guarded) kinds() []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(g.versions))
	for i, version := range g.versions {
		kinds[i] = schema.GroupVersionKind{Group: g.group, Version: version, Kind: g.kind}
	}
	return kinds
}

var (
	managedResources = oneVersion(kinds.ManagedResource, "managedresources", roles.Seed)
	shoots           = oneVersion(kinds.Shoot, "shoots", roles.Garden)
	policies         = oneVersion(v1alpha1.GroupVersion.WithKind("HealthGatePolicy"), "healthgatepolicies", "")

	onUpdate         = []admissionregistrationv1.OperationType{admissionregistrationv1.Update}
	onCreateOrUpdate = []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update}
)

var hooks = append([]hook{
	{guarded: managedResources, operations: onCreateOrUpdate, matches: matchManagedResources, isGate: true, handle: validate((*gate.Gate).JudgeManagedResource)},
	{guarded: managedResources, operations: onUpdate, matches: orStampEdited(matchManagedResources), mutating: true, handle: stamp((*gate.Gate).StampManagedResource)},
	{guarded: managedResources, subresource: "status", operations: onUpdate, matches: matchManagedResourceStatus, mutating: true, handle: inject(injectManagedResource)},

	{guarded: shoots, operations: onUpdate, matches: matchShoots, isGate: true, handle: validate((*gate.Gate).JudgeShoot)},
	{guarded: shoots, operations: onUpdate, matches: orStampEdited(matchShoots), mutating: true, handle: stamp((*gate.Gate).StampShoot)},
	{guarded: shoots, subresource: "status", operations: onUpdate, matches: orStampEdited(matchShootStatus), mutating: true, handle: inject(injectShoot)},

	{guarded: policies, operations: onCreateOrUpdate, matches: matchAll, handle: validatePolicy},
}, pauseHooks()...)

// endpoint is the resource as a rule names it.
func (h hook) endpoint() string { return path.Join(h.resource, h.subresource) }

func (h hook) name() string {
	return strings.ReplaceAll(path.Join(h.prefix, h.endpoint()), "/", "-") + ".healthgate.dev"
}

func (h hook) path() string {
	if h.mutating {
		return path.Join("/mutate", h.prefix, h.endpoint())
	}
	return path.Join("/validate", h.prefix, h.endpoint())
}
