package managedresources

import (
	"strings"
	"testing"
)

func TestSchemasAreLeftOutOnlyOnRequestAndRestoredForDiff(t *testing.T) {
	crd := func(name, schemaType string) string {
		return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, "  namespace: none\nspec:\n  group: a.example\n  versions:\n  - schema:\n      openAPIV3Schema:\n"+
			"        description: "+strings.Repeat("x", largePayload/2)+"\n        type: "+schemaType)
	}
	stored, updated := plain(crd("same", "object")+crd("changed", "object")), plain(crd("same", "object")+crd("changed", "string"))
	after := decode(t, updated, DecodeOptions{OmitSchemas: true})
	before := decode(t, stored, DecodeOptions{OmitSchemas: true, ShareWith: after})
	whole := decode(t, updated, DecodeOptions{ShareWith: after})
	for i := range whole.Objects {
		if whole.LacksSchemas(whole.Objects[i]) || !after.LacksSchemas(after.Objects[i]) || whole.Objects[i].Equal(after.Objects[i]) {
			t.Errorf("object %d: only the option may leave out schemas", i)
		}
	}
	if len(Diff(before, after)) != 0 {
		t.Error("the change shows without the schemas")
	}

	if err := RestoreSchemas(t.Context(), before, after, nil); err != nil {
		t.Fatal(err)
	}
	changes := Diff(before, after)
	if len(changes) != 1 || !changes[0].New.Equal(whole.Objects[1]) || before.LacksSchemas(changes[0].Old) || !after.LacksSchemas(after.Objects[0]) {
		t.Errorf("want only the changed CRD whole, got %d changes", len(changes))
	}
}
