package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func fieldsBetween(t *testing.T, lister *fieldLister, old, updated string) ([]fieldChange, bool) {
	t.Helper()
	var objects [2]unstructured.Unstructured
	for i, text := range []string{old, updated} {
		if err := yaml.Unmarshal([]byte(text), &objects[i].Object); err != nil {
			t.Fatal(err)
		}
	}
	return lister.changedFields(&objects[0], &objects[1])
}

func TestChangedFieldsAreTheLeavesThatDiffer(t *testing.T) {
	got, more := fieldsBetween(t, &fieldLister{}, "{same: [a], a: {}, b: [1, 2], c: null, d: {e: x}}", "{same: [a], a: {b: 1}, b: [1], d: [x]}")
	want := []fieldChange{{"a", "{}", ""}, {"a.b", "", "1"}, {"b[1]", "2", ""}, {"c", "null", ""}, {"d.e", `"x"`, ""}, {"d[0]", "", `"x"`}}
	if diff := cmp.Diff(want, got); diff != "" || more {
		t.Error(diff, more)
	}
}

func TestADiffSaysWhenItLeavesFieldsOut(t *testing.T) {
	var lister fieldLister
	longPaths := fmt.Sprintf("? %s\n: [%s]", strings.Repeat("k", 1<<20), strings.Repeat("1,", 1000))
	if got, more := fieldsBetween(t, &lister, longPaths, "a: 1"); len(got) != 16 || !more {
		t.Errorf("got %d fields, and more: %t", len(got), more)
	}
	if got, more := fieldsBetween(t, &lister, "a: 1", "a: 2"); len(got) > 0 || !more {
		t.Errorf("for the next object, got %d fields, and more: %t", len(got), more)
	}
}
