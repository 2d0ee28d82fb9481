package managedresource

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// The loss of a live object of the same name marks a typo, and a removed API never comes back. Any other kind may be on
// its way, with a CRD, a newer Kubernetes or a feature gate.
var unknownKind = rule{
	ID: "unknown-kind", Default: gate.Deny, Class: gate.Payload,
	Description: "The target does not serve an object's kind, no CRD in the payload defines it, and either its Kubernetes has removed that API or a live object of the same name would be deleted. Otherwise it warns",
	Check:       checkUnknownKind,
}

func checkUnknownKind(ctx context.Context, u *update) []gate.Finding {
	var (
		findings []gate.Finding
		unknown  []*managedresources.Object
		names    = map[string]bool{}
		defined  = definitionsIn(u.After)
		failed   = map[schema.GroupVersionKind]bool{}
	)
	for _, obj := range u.After.Objects {
		gvk := obj.GroupVersionKind()
		if !resourcemanager.Reconciles(obj) || defined[gvk.GroupKind()].Serves(gvk.Version) {
			continue
		}
		switch kind, err := u.Kind(ctx, gvk); {
		case plan.IsUnexpected(err) && !failed[gvk]:
			failed[gvk] = true
			findings = append(findings, gate.NotChecked("the kind of "+describe(u.New, obj.Ref()), err))
		case kind.Removed:
			findings = append(findings, removedAPI(u, obj))
		case err == nil && !kind.Served:
			unknown, names[obj.GetName()] = append(unknown, obj), true
		}
	}
	if len(unknown) == 0 {
		return findings
	}

	lost := map[types.NamespacedName]managedresources.Ref{}
	for _, ref := range slices.Backward(u.Deleted(ctx, func(ref managedresources.Ref) bool { return names[ref.Name] && !u.MovesTarget() })) {
		lost[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}] = ref
	}
	for _, obj := range unknown {
		ref := obj.Ref()
		finding := gate.Finding{
			Object: key(ref), Field: "kind",
			Message: fmt.Sprintf("%q (%s) has the kind %s in %s, which the target cluster does not serve.",
				text.Shorten(ref.Name), obj.Source, text.Word(ref.Kind), text.Word(obj.GetAPIVersion())),
		}
		if namesake := cmp.Or(lost[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}], lost[types.NamespacedName{Name: ref.Name}]); namesake.Name != "" {
			finding.Message += fmt.Sprintf(" The resource manager would delete the live %s.", describe(u.New, namesake))
			finding.Downgrade(preexisting(u, u.Before.HasDocument(obj.Source)))
		} else {
			finding.Message += " The resource manager cannot apply it as long as that is so."
			finding.Unproven = true
		}
		findings = append(findings, finding)
	}
	return findings
}

func removedAPI(u *update, obj *managedresources.Object) gate.Finding {
	ref := obj.Ref()
	finding := gate.Finding{
		Object: key(ref), Field: "apiVersion",
		Message: fmt.Sprintf("%q (%s) has the kind %s in %s, which Kubernetes 1.%d has removed. The resource manager would stop there, and leave the rest of the payload unapplied.",
			text.Shorten(ref.Name), obj.Source, ref.Kind, obj.GetAPIVersion(), kinds.RemovedIn(ref.GroupVersionKind)),
	}
	// An upgrade of the cluster makes this a defect of the stored payload, whose objects must stay editable.
	stored := slices.ContainsFunc(u.Before.Copies(ref), func(stored *managedresources.Object) bool { return stored.Ref() == ref })
	finding.Downgrade(preexisting(u, stored && !u.MovesTarget()))
	return finding
}

// definitionsIn returns the kinds for which a payload has a CRD.
func definitionsIn(payload *plan.Payload) map[schema.GroupKind]kinds.Definition {
	defined := map[schema.GroupKind]kinds.Definition{}
	for _, obj := range payload.Objects {
		if definition, ok := kinds.DefinitionIn(obj.Unstructured); ok {
			defined[definition.GroupKind()] = definition
		}
	}
	return defined
}
