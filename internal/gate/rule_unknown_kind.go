package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// unknown-kind: the target does not serve an object's kind, and no CRD in the payload defines it. That denies only
// if a live object of the same name is lost, which marks a typo. Otherwise the CRD may simply be on its way.
func (u *payloadUpdate) unknownKind(ctx context.Context) []Finding {
	var (
		findings []Finding
		unknown  []*managedresources.Object
		names    = map[string]bool{}
		defined  = u.definedKinds()
		failed   = map[schema.GroupVersionKind]bool{}
	)
	for _, obj := range u.after.Objects {
		gvk := obj.GroupVersionKind()
		if !judged(obj) || defined[gvk.GroupKind()].Serves(gvk.Version) {
			continue
		}
		switch kind, err := u.kind(ctx, gvk); {
		case worthSaying(err) && !failed[gvk]:
			failed[gvk] = true
			findings = append(findings, notChecked("the kind of "+u.name(obj.Ref()), err))
		case err == nil && !kind.Served:
			unknown, names[obj.GetName()] = append(unknown, obj), true
		}
	}
	if len(unknown) == 0 {
		return findings
	}

	lost := map[types.NamespacedName]managedresources.Ref{}
	for _, ref := range slices.Backward(u.losses(ctx, func(ref managedresources.Ref) bool { return names[ref.Name] && !u.movesTarget() })) {
		lost[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}] = ref
	}
	for _, obj := range unknown {
		ref := obj.Ref()
		finding := Finding{
			Object: key(ref), Field: "kind",
			Message: fmt.Sprintf("%q (%s) has the kind %s in %s, which the target cluster does not serve.",
				shorten(ref.Name), obj.Source, word(ref.Kind), word(obj.GetAPIVersion())),
		}
		if namesake := cmp.Or(lost[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}], lost[types.NamespacedName{Name: ref.Name}]); namesake.Name != "" {
			finding.Message += fmt.Sprintf(" The resource manager would delete the live %s.", u.name(namesake))
			finding.excuse(u.oldDefect(u.isStored(obj.Source)))
		} else {
			finding.Message += " The resource manager cannot apply it as long as that is so."
			finding.unproven = true
		}
		findings = append(findings, finding)
	}
	return findings
}

// definedKinds returns the kinds for which the new payload has a CRD.
func (u *payloadUpdate) definedKinds() map[schema.GroupKind]kinds.Definition {
	defined := map[schema.GroupKind]kinds.Definition{}
	for _, obj := range u.after.Objects {
		if definition, ok := kinds.DefinitionIn(obj.Unstructured); ok {
			defined[definition.GroupKind()] = definition
		}
	}
	return defined
}
