package managedresources

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestACacheChangesNoResultAndKeepsToItsSize(t *testing.T) {
	const size = 2000
	cache := NewCache(size)
	for i := range 50 {
		secrets := plain(configMap("same", "data: {a: b}") + configMap(fmt.Sprint("new-", i), "") + "---\na: [\n" + configMap("alias", "data: {a: &a b, c: *a}"))
		want, got := decode(t, secrets, DecodeOptions{}), decode(t, secrets, DecodeOptions{Cache: cache})
		if diff := cmp.Diff(want.Objects, got.Objects) + cmp.Diff(want.Defects, got.Defects); diff != "" {
			t.Fatal(diff)
		}
		got.Objects[0].SetName("changed by the caller")
	}
	if shelf := &cache.objects; shelf.used > shelf.size || shelf.used < shelf.size/2 {
		t.Errorf("it holds %d bytes of %d", shelf.used, shelf.size)
	}
}
