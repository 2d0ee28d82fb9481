package managedresource

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// The resource manager would stop at the object, and leave the rest of the payload unapplied.
var objectInvalid = rule{
	ID: "object-invalid", Default: gate.Deny, Class: gate.Payload,
	Description: "An object does not fit its built-in Go type, its dry run gets a 400 or 422, or [reading](#without-a-dry-run) proves that it would, as when a CRD drops a stored version or changes its scope. A CRD that drops a field in use warns",
	Check:       checkObjectInvalid,
}

func checkObjectInvalid(ctx context.Context, u *update) []gate.Finding {
	var (
		findings []gate.Finding
		homeless []plan.DryRun
		untried  []managedresources.Ref
		cause    error
		others   = otherChanges{
			redefined: sync.OnceValue(func() map[schema.GroupKind]bool { return redefinedKinds(u) }),
			freed:     sync.OnceValue(func() freedAllocations { return allocationsFreedBy(ctx, u) }),
		}
	)
	for _, d := range u.DryRuns(ctx) {
		refusals := slices.DeleteFunc(slices.Clone(d.Refusals), func(r plan.Refusal) bool { return r.Immutable })
		switch {
		case d.Malformed != nil:
			findings = append(findings, cannotBeApplied(u, d, "", *d.Malformed))
		case len(refusals) > 0:
			findings = append(findings, cannotBeApplied(u, d, mayPassLater(u, d, refusals, others), refusals...))
		case d.Live == nil && d.Sent != nil && apierrors.IsNotFound(d.Err):
			if !bringsNamespace(u, d) {
				homeless = append(homeless, d)
			}
		case plan.IsUnexpected(d.Err):
			untried, cause = append(untried, d.Ref()), d.Err
		}
	}
	findings = append(findings, missingNamespaces(ctx, u, homeless)...)
	if len(untried) > 0 {
		findings = append(findings, gate.NotChecked(describeAll(u.New, untried)+" in a dry run", cause))
	}
	return append(findings, droppedFields(ctx, u)...)
}

// cannotBeApplied returns a finding that only warns if there is a doubt.
func cannotBeApplied(u *update, d plan.DryRun, doubt string, refusals ...plan.Refusal) gate.Finding {
	var reasons []string
	for _, r := range refusals {
		if !slices.Contains(reasons, r.String()) {
			reasons = append(reasons, r.String())
		}
	}
	finding := gate.Finding{
		Object: key(d.Ref()), Field: refusals[0].Field,
		Message: fmt.Sprintf("%s (%s) cannot be applied: %s.", describe(u.New, d.Ref()), d.Source, text.List(reasons)),
	}
	finding.Downgrade(doubt)
	finding.Downgrade(preexisting(u, d.Preexisting))
	return finding
}

// otherChanges are effects of the update that the dry run of a single object does not see. They are worked out at most
// once, and only if an object is refused.
type otherChanges struct {
	redefined func() map[schema.GroupKind]bool
	freed     func() freedAllocations
}

// mayPassLater says why a refusal proves nothing about the real apply, or is empty.
func mayPassLater(u *update, d plan.DryRun, refusals []plan.Refusal, others otherChanges) string {
	switch {
	case refusals[0].ByAdmission:
		return "admission may treat the resource manager differently"
	case !u.After.Complete():
		return "part of the payload is missing"
	case d.Unread():
		return "the live object could not be read"
	case !d.Answered:
		return "" // What reading finds depends on no other object.
	case others.redefined()[d.Ref().GroupKind()]:
		return "this update also changes its CustomResourceDefinition"
	case bringsNamespace(u, d):
		return "this update also changes its Namespace"
	case !slices.ContainsFunc(refusals, func(r plan.Refusal) bool { return !r.Taken }) && others.freed().wantedBy(d):
		return "this update also frees what it claims"
	default:
		return ""
	}
}

// redefinedKinds returns those whose CRD the update adds or changes.
func redefinedKinds(u *update) map[schema.GroupKind]bool {
	redefined := map[schema.GroupKind]bool{}
	for _, change := range u.Changes {
		if change.New == nil {
			continue
		}
		if definition, ok := kinds.DefinitionIn(change.New.Unstructured); ok {
			redefined[definition.GroupKind()] = true
		}
	}
	return redefined
}

// missingNamespaces takes the dry runs that found none, and reports those whose namespace is not on its way.
func missingNamespaces(ctx context.Context, u *update, runs []plan.DryRun) (findings []gate.Finding) {
	var namespaces []managedresources.Ref
	for _, d := range runs {
		namespaces = append(namespaces, namespaceOf(d))
	}
	coming := broughtByNeighbours(ctx, u, namespaces)
	for _, d := range runs {
		if !coming[namespaceOf(d)] {
			noNamespace := plan.Refusal{Field: "metadata.namespace", Reason: "names a namespace that does not exist"}
			findings = append(findings, cannotBeApplied(u, d, "it may still be created", noNamespace))
		}
	}
	return findings
}

func namespaceOf(d plan.DryRun) managedresources.Ref {
	return managedresources.Ref{GroupVersionKind: kinds.Namespace.WithVersion("v1"), Name: d.GetNamespace()}
}

// bringsNamespace reports whether the new payload has the object's Namespace, and the target may not have it yet.
func bringsNamespace(u *update, d plan.DryRun) bool {
	ref := namespaceOf(d)
	// The stored payload may have the Namespace too, but not have been applied.
	return u.After.Find(ref) != nil && (u.Before.Find(ref) == nil || apierrors.IsNotFound(d.Err))
}
