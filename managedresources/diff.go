package managedresources

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"
)

// Change is one object's part in an update. Old is nil if the object is added, and New is nil if it is removed.
type Change struct {
	Old, New *Object
}

// Ref names the object.
func (c Change) Ref() Ref {
	if c.New != nil {
		return c.New.Ref()
	}
	return c.Old.Ref()
}

// Diff returns what is added and changed, in the order of the new payload, and then what is removed. Formatting,
// comments and an object's place in the payload are no change.
func Diff(before, after *Payload) []Change {
	var changes []Change
	// Objects with many copies are looked up by a hash, or comparing all with all would take quadratic time.
	const fewCopies = 4
	hashes := map[[sha256.Size]byte]bool{}
	for _, obj := range before.Objects {
		if len(before.Copies(obj.Ref())) > fewCopies {
			hashes[obj.hash()] = true
		}
	}
	for _, obj := range after.Objects {
		copies := before.Copies(obj.Ref())
		if many := len(copies) > fewCopies; many && !hashes[obj.hash()] || !many && !slices.ContainsFunc(copies, obj.Equal) {
			changes = append(changes, Change{Old: before.Find(obj.Ref()), New: obj})
		}
	}
	for _, obj := range before.Objects {
		if ref := obj.Ref(); after.Find(ref) == nil && before.Find(ref) == obj {
			changes = append(changes, Change{Old: obj})
		}
	}
	return changes
}

func (o *Object) hash() [sha256.Size]byte {
	encoded, _ := json.Marshal(o.Object) // It was decoded from JSON.
	return sha256.Sum256(encoded)
}

// Equal reports whether two manifests say the same.
func (o *Object) Equal(other *Object) bool { return reflect.DeepEqual(o.Object, other.Object) }
