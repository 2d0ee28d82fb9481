package intern

import (
	"maps"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

func TestOnlyEqualLabelsAreShared(t *testing.T) {
	// These print alike unless they are quoted.
	sets := []map[string]string{{"a": "b c:d"}, {"a": "b", "c": "d"}, {"a": `b" "c":"d`}}
	for _, set := range sets {
		first, second := Labels(maps.Clone(set)), Labels(maps.Clone(set))
		if !maps.Equal(first, set) {
			t.Errorf("%q became %q", set, first)
		}
		if reflect.ValueOf(first).Pointer() != reflect.ValueOf(second).Pointer() {
			t.Errorf("%q has two copies", set)
		}
	}
}

func TestATableIsBounded(t *testing.T) {
	var numbers table[int]
	if numbers.share(strings.Repeat("a", maxKeyLength+1), 1); len(numbers.entries) > 0 {
		t.Error("a long key was kept")
	}
	for i := range 3 * maxEntries {
		if got := numbers.share(strconv.Itoa(i), i); got != i || len(numbers.entries) > maxEntries {
			t.Fatalf("%d became %d, with %d entries", i, got, len(numbers.entries))
		}
	}
}
