// Package webhooks turns AdmissionReviews into questions for the guarded kinds, and their answers into responses. It
// holds no decision of its own.
package webhooks

import (
	"path"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/roles"
)

// hook is one webhook. Its route and its registration both come from here.
type hook struct {
	api
	subresource string
	// prefix tells apart the hooks for resources of the same name.
	prefix string
	// wanted is nil if the hook is registered under every policy.
	wanted func(v1alpha1.PolicySpec) bool
	// onBehalfOf is the kind without which the hook has no use, if that is not its own.
	onBehalfOf *guard.Kind
	// unneeded is nil if the hook is part of every registration.
	unneeded   func(Registration) bool
	operations []admissionregistrationv1.OperationType
	// matches is nil if every request goes to the hook.
	matches func(Registration) []match.Condition
	// onlyIn is nil if the hook covers all namespaces.
	onlyIn func(Registration) []string
	handle handler

	mutating bool
	// reinvoked hooks are called again if a later webhook changes the object.
	reinvoked bool
	// mayFailClosed is set for the hooks that --fail-closed applies to. All others always fail open.
	mayFailClosed bool
	// failsOpenIn lists the namespaces that --fail-closed leaves out.
	failsOpenIn []string
}

// api is a kind of object that healthgate has webhooks for.
type api struct {
	group          string
	versions       []string
	kind, resource string
	role           roles.Role
}

func oneVersion(gvk schema.GroupVersionKind, resource string, role roles.Role) api {
	return api{gvk.Group, []string{gvk.Version}, gvk.Kind, resource, role}
}

func (a api) kinds() []schema.GroupVersionKind {
	kinds := make([]schema.GroupVersionKind, len(a.versions))
	for i, version := range a.versions {
		kinds[i] = schema.GroupVersionKind{Group: a.group, Version: version, Kind: a.kind}
	}
	return kinds
}

var (
	onCreate         = []admissionregistrationv1.OperationType{admissionregistrationv1.Create}
	onUpdate         = []admissionregistrationv1.OperationType{admissionregistrationv1.Update}
	onCreateOrUpdate = []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update}
)

var hooks = func() (all []hook) {
	for _, kind := range registry.Guarded {
		validate := validateHook(kind)
		validate.failsOpenIn = kind.FailsOpenIn
		all = append(all, validate, stampHook(kind), injectHook(kind))
		if !kind.JudgesCreation {
			all = append(all, creationHook(kind))
		}
	}
	return slices.Concat(all, []hook{secretHook, policyHook}, pauseHooks())
}()

// needs returns the kinds of which the cluster must have one for the hook to be registered.
func (h hook) needs() []schema.GroupVersionKind {
	if h.onBehalfOf != nil {
		return []schema.GroupVersionKind{h.onBehalfOf.GVK}
	}
	return h.kinds()
}

// endpoint is the resource as a rule of a webhook configuration names it.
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
