package managedresource

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/managedresources"
)

// withoutThoseMadeLater drops the references to a missing ConfigMap or Secret that the payload seems to order from a
// controller or a Job, as a Certificate orders its Secret.
func withoutThoseMadeLater(u *update, broken []brokenReference) []brokenReference {
	mayBeMade := func(b brokenReference) bool {
		return (b.flaw == nowhere || b.flaw == deleted) && (b.need.Kind == kinds.ConfigMap || b.need.Kind == kinds.Secret)
	}
	ordered := map[string]bool{}
	for _, b := range broken {
		if mayBeMade(b) {
			ordered[b.to.Name] = false
		}
	}
	if len(ordered) == 0 {
		return broken
	}
	for _, obj := range u.After.Objects {
		eachOrder(obj, func(text string) {
			// A slash does not part words, since a path into a volume often has the volume's source in it.
			for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=,"'`, r) }) {
				if _, wanted := ordered[word]; wanted {
					ordered[word] = true
				}
			}
		})
	}
	return slices.DeleteFunc(broken, func(b brokenReference) bool { return mayBeMade(b) && ordered[b.to.Name] })
}

// withoutThoseOnTheirWay drops the references to a missing object that another ManagedResource is about to create.
func withoutThoseOnTheirWay(ctx context.Context, u *update, broken []brokenReference) []brokenReference {
	var missing []managedresources.Ref
	for _, b := range broken {
		if b.flaw == nowhere {
			missing = append(missing, b.to)
		}
	}
	coming := broughtByNeighbours(ctx, u, missing)
	return slices.DeleteFunc(broken, func(b brokenReference) bool { return b.flaw == nowhere && coming[b.to] })
}

// eachOrder visits the texts by which an object may tell a program what to create: all of a custom resource, a
// Service's annotations, and the command lines and environment of containers.
func eachOrder(obj *managedresources.Object, visit func(string)) {
	switch kind := obj.Ref().GroupKind(); {
	case !kinds.IsBuiltInGroup(kind.Group):
		visit(obj.GetName())
		eachText(obj.Object["spec"], visit)
	case kind == kinds.Service:
		for _, value := range obj.GetAnnotations() {
			visit(value)
		}
	case podspec.IsIn(kind):
		for _, c := range podspec.Containers(podspec.Of(obj.Unstructured)) {
			for _, word := range slices.Concat(c.Command, c.Args) {
				visit(word)
			}
			for _, variable := range c.Env {
				visit(variable.Value)
			}
		}
	}
}

func eachText(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, item := range value {
			eachText(item, visit)
		}
	case map[string]any:
		for _, item := range value {
			eachText(item, visit)
		}
	}
}
