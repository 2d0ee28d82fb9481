package managedresources

import (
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
	for _, obj := range after.Objects {
		if !slices.ContainsFunc(before.Copies(obj.Ref()), obj.Equal) {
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

// Equal reports whether two manifests say the same.
func (o *Object) Equal(other *Object) bool { return reflect.DeepEqual(o.Object, other.Object) }
