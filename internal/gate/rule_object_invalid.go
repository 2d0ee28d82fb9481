package gate

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// object-invalid: an object does not fit its Go type, or the API server refuses a dry run of the resource manager's
// request. The resource manager would stop there, and leave the rest of the payload unapplied.
func (u *payloadUpdate) objectInvalid(ctx context.Context) []Finding {
	var (
		findings []Finding
		untried  []managedresources.Ref
		cause    error
	)
	for _, t := range u.trials(ctx) {
		refusals := slices.DeleteFunc(slices.Clone(t.refusals), func(r refusal) bool { return r.immutable })
		switch {
		case t.malformed != nil:
			findings = append(findings, u.invalid(t, []refusal{*t.malformed}, ""))
		case len(refusals) > 0:
			findings = append(findings, u.invalid(t, refusals, u.mayPassLater(ctx, t, refusals)))
		case t.live == nil && t.sent != nil && apierrors.IsNotFound(t.err):
			if !u.bringsNamespace(t) {
				finding := u.invalid(t, []refusal{{field: "metadata.namespace", reason: "names a namespace that does not exist"}}, "it may still be created")
				findings = append(findings, finding)
			}
		case worthSaying(t.err):
			untried, cause = append(untried, t.Ref()), t.err
		}
	}
	if len(untried) > 0 {
		findings = append(findings, notChecked(u.names(untried)+" in a dry run", cause))
	}
	return findings
}

func (u *payloadUpdate) invalid(t trial, refusals []refusal, excuse string) Finding {
	var reasons []string
	for _, r := range refusals {
		if !slices.Contains(reasons, r.String()) {
			reasons = append(reasons, r.String())
		}
	}
	finding := Finding{
		Object: key(t.Ref()), Field: refusals[0].field,
		Message: fmt.Sprintf("%s (%s) cannot be applied: %s.", u.name(t.Ref()), t.Source, list(reasons)),
	}
	finding.excuse(excuse)
	finding.excuse(u.oldDefect(t.old))
	return finding
}

// mayPassLater says why a refusal proves nothing about the real apply, if so.
func (u *payloadUpdate) mayPassLater(ctx context.Context, t trial, refusals []refusal) string {
	switch {
	case refusals[0].byAdmission:
		return "admission may treat the resource manager differently"
	case !u.after.complete():
		return "part of the payload is missing"
	case u.bringsDefinition(t):
		return "this update also changes its CustomResourceDefinition"
	case u.bringsNamespace(t):
		return "this update also changes its Namespace"
	case !slices.ContainsFunc(refusals, func(r refusal) bool { return !r.taken }) && u.freesClaim(ctx, t):
		return "this update also frees what it claims"
	default:
		return ""
	}
}

func (u *payloadUpdate) bringsDefinition(t trial) bool {
	if u.redefined == nil {
		u.redefined = map[schema.GroupKind]bool{}
		for _, change := range u.changes {
			if change.New == nil {
				continue
			}
			if definition, ok := kinds.DefinitionIn(change.New.Unstructured); ok {
				u.redefined[definition.GroupKind()] = true
			}
		}
	}
	return u.redefined[t.Ref().GroupKind()]
}

func (u *payloadUpdate) bringsNamespace(t trial) bool {
	ref := managedresources.Ref{GroupVersionKind: kinds.Namespace.WithVersion("v1"), Name: t.GetNamespace()}
	namespace := u.after.Find(ref)
	// The stored payload may have it and not have been applied.
	return namespace != nil && (u.before.Find(ref) == nil || apierrors.IsNotFound(t.err))
}

// freedClaims are the ports and addresses of the Services that an update changes or drops.
type freedClaims struct {
	holders map[string][]managedresources.Ref
	// unknown is set if one of them could not be read.
	unknown bool
}

// freesClaim reports whether a port or address that a Service asks for is held by one that the update changes or drops.
func (u *payloadUpdate) freesClaim(ctx context.Context, t trial) bool {
	if u.freed == nil {
		u.freed = u.freedClaims(ctx)
	}
	return u.freed.unknown || slices.ContainsFunc(claims(t.sent), func(claim string) bool {
		// An update keeps the Service's own claims, so they are not what was refused.
		return slices.ContainsFunc(u.freed.holders[claim], func(holder managedresources.Ref) bool { return holder != t.Ref() || t.isRecreated() })
	})
}

func (u *payloadUpdate) freedClaims(ctx context.Context) *freedClaims {
	var refs []managedresources.Ref
	for _, change := range u.changes {
		refs = append(refs, change.Ref())
	}
	for _, obj := range u.dropped() {
		refs = append(refs, obj.ref)
	}
	freed := &freedClaims{holders: map[string][]managedresources.Ref{}}
	for _, ref := range slices.DeleteFunc(refs, func(ref managedresources.Ref) bool { return ref.GroupKind() != kinds.Service }) {
		live, err := u.live(ctx, ref)
		if freed.unknown = freed.unknown || err != nil; live == nil {
			continue
		}
		for _, claim := range claims(live) {
			freed.holders[claim] = append(freed.holders[claim], ref)
		}
	}
	return freed
}

// claims returns a Service's node ports and cluster IPs.
func claims(obj *unstructured.Unstructured) []string {
	var service corev1.Service
	if kinds.Unmarshal(obj, &service) != nil {
		return nil
	}
	claims := append([]string{service.Spec.ClusterIP, strconv.Itoa(int(service.Spec.HealthCheckNodePort))}, service.Spec.ClusterIPs...)
	for _, port := range service.Spec.Ports {
		claims = append(claims, strconv.Itoa(int(port.NodePort)))
	}
	return slices.DeleteFunc(claims, func(claim string) bool { return claim == "" || claim == "0" || claim == corev1.ClusterIPNone })
}
