package managedresource

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// droppedFields warns of CRDs that no longer have a field that live objects use. The API server accepts such a CRD, and
// strips the field from each object that it reads from then on.
func droppedFields(ctx context.Context, u *update) []gate.Finding {
	definitions := slices.DeleteFunc(slices.Clone(u.DryRuns(ctx)), func(d plan.DryRun) bool {
		return d.Live == nil || len(d.Refusals) > 0 || d.Ref().GroupKind() != kinds.CustomResourceDefinition
	})
	findings := make([][]gate.Finding, len(definitions))
	parallel.Each(definitions, func(i int, d plan.DryRun) { findings[i] = fieldsDroppedBy(ctx, u, d) })
	return slices.Concat(findings...)
}

// fieldsDroppedBy only counts the objects, since they may be other tenants'.
func fieldsDroppedBy(ctx context.Context, u *update, crd plan.DryRun) []gate.Finding {
	narrowings := kinds.Narrowings(crd.Live, crd.Unstructured)
	if len(narrowings) == 0 {
		return nil
	}
	var (
		fields, users, dropped = sets.New[string](), sets.New[string](), sets.New[string]()
		unread                 error
	)
	for _, obj := range u.Dropped() {
		if obj.Ref.GroupKind() == narrowings[0].GroupKind() && !resourcemanager.Keeps(obj.Known) && !u.MovesTarget() {
			dropped.Insert(key(obj.Ref))
		}
	}
	for _, narrowing := range narrowings {
		objects, err := u.List(ctx, plan.Selection{GroupVersionKind: narrowing.GroupVersionKind})
		if plan.IsUnexpected(err) && !apierrors.IsForbidden(err) {
			unread = err
		}
		for _, obj := range objects {
			ref := managedresources.Ref{GroupVersionKind: narrowing.GroupVersionKind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
			if next := u.After.Find(ref); next != nil && resourcemanager.Reconciles(next) {
				obj = next.Unstructured
			}
			if lost := narrowing.Lost(obj); len(lost) > 0 && !dropped.Has(key(ref)) {
				fields.Insert(lost.UnsortedList()...)
				users.Insert(key(ref))
			}
		}
	}

	var findings []gate.Finding
	if len(fields) > 0 {
		words := sets.List(fields)
		first := text.Shorten(words[0])
		for i, field := range words {
			words[i] = text.Word(field)
		}
		findings = append(findings, gate.Finding{
			Object: key(crd.Ref()), Field: first, Unproven: true,
			Message: fmt.Sprintf("%s (%s) drops %s, which %d live %s. The API server would strip that from %s.", describe(u.New, crd.Ref()), crd.Source,
				text.List(words), len(users), text.Plural(len(users), "object uses", "objects use"), text.Plural(len(users), "it", "them")),
		})
	}
	if unread != nil {
		findings = append(findings, gate.NotChecked("all objects for the fields that "+describe(u.New, crd.Ref())+" drops", unread))
	}
	return findings
}
