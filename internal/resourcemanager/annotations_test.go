package resourcemanager

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestWhatAnObjectAsksOfTheResourceManager(t *testing.T) {
	annotated := func(entry string) string { return "metadata: {annotations: {resources.gardener.cloud/" + entry + "}}" }
	const collectable = "metadata: {labels: {resources.gardener.cloud/garbage-collectable-reference: 'true'}}"
	for _, c := range []struct{ kind, fields, want string }{
		{"Widget", annotated("ignore: 'true'"), "Ignores"},
		{"Widget", annotated("ignore: '1'"), "Ignores"},
		{"Widget", annotated("ignore: 'yes'"), ""},
		{"Widget", annotated("mode: Ignore"), "Releases"},
		{"Widget", annotated("mode: ignore"), ""},
		{"Widget", annotated("skip-health-check: 'true'"), "SkipsHealthCheck"},
		{"Widget", annotated("skip-health-check: 'True'"), ""},
		{"Widget", annotated("keep-object: 'True'"), "Keeps"},
		{"Widget", annotated("keep-object: 'false'"), ""},
		{"ConfigMap", collectable, "Keeps"},
		{"Secret", collectable, "Keeps"},
		{"Widget", collectable, ""},
		{"Widget", annotated("delete-on-invalid-update: 'true'"), "MayRecreate"},
		{"Secret", "immutable: true", "MayRecreate"},
		{"Secret", "immutable: false", ""},
		{"Widget", "immutable: true", ""},
	} {
		obj := object(t, c.kind, c.fields)
		answers := map[string]bool{
			"Ignores": Ignores(obj), "Releases": Releases(obj), "SkipsHealthCheck": SkipsHealthCheck(obj),
			"Keeps": Keeps(obj), "MayRecreate": MayRecreate(obj, obj),
		}
		maps.DeleteFunc(answers, func(_ string, holds bool) bool { return !holds })
		if got := strings.Join(slices.Sorted(maps.Keys(answers)), ", "); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.kind, c.fields, got, c.want)
		}
	}
}

func TestOnlyALiveObjectsImmutabilityLeadsToRecreation(t *testing.T) {
	mutable, immutable := object(t, "ConfigMap", "immutable: false"), object(t, "ConfigMap", "immutable: true")
	if thawed, frozen := MayRecreate(mutable, immutable), MayRecreate(immutable, mutable); !thawed || frozen {
		t.Errorf("got %t for a live immutable ConfigMap, and %t for one that turns immutable", thawed, frozen)
	}
}
