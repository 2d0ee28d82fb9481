package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/healthgate/healthgate/internal/spelling"
	"github.com/healthgate/healthgate/internal/text"
)

// checkFields refuses a slip in the object of an own kind, where the field's absence could turn a denial into a pass.
func checkFields(obj Object) *Error {
	if !slices.Contains(ownKinds, obj.GroupVersionKind()) {
		return nil
	}
	for _, f := range spelling.UnknownFields(obj.Unstructured) {
		meant := meantBy(obj, f)
		// A newer API may add a plural beside a singular, or reuse a name on another level. The top and the metadata do not
		// grow, and a status is not written by hand.
		isSlip := meant != "" && f.Name != meant+"s" || f.Home != "" && (f.Path == f.Name || f.Path == "metadata."+f.Name)
		if obj.GroupVersionKind() == PolicyKind {
			isSlip = meant != "" || f.Home != ""
		}
		if isSlip && !strings.HasPrefix(f.Path, "status.") {
			return obj.Errorf(f.Path, "%s %q: %s", obj.GetKind(), text.Shorten(obj.GetName()), f.Explain(meant))
		}
	}
	return nil
}

func meantBy(obj Object, f spelling.UnknownField) string {
	if obj.GroupVersionKind() == PolicyKind {
		return spelling.Closest(f.Name, f.Siblings)
	}
	return spelling.Likely(f.Name, f.Siblings)
}

// Doubts gathers the unknown fields that are no error but deserve a note: those that look like a slip, and any in a
// policy's spec. The zero value is empty.
type Doubts struct {
	notes []*Error
	// noted holds kinds and field names, since a cluster's state has the same field in many objects.
	noted map[[2]string]bool
	more  int
}

// Add looks at some objects.
func (d *Doubts) Add(objects ...Object) {
	const most = 10
	for _, obj := range objects {
		for _, f := range spelling.UnknownFields(obj.Unstructured) {
			key, meant := [2]string{obj.GetKind(), f.Name}, meantBy(obj, f)
			switch inPolicy := obj.GroupVersionKind() == PolicyKind && !strings.HasPrefix(f.Path, "status."); {
			case d.noted[key], meant == "" && !inPolicy:
			case len(d.notes) == most:
				d.more++
			default:
				if d.noted == nil {
					d.noted = map[[2]string]bool{}
				}
				d.noted[key] = true
				d.notes = append(d.notes, obj.Errorf(f.Path, "%s %q: %s", obj.GetKind(), text.Shorten(obj.GetName()), f.Explain(meant)))
			}
		}
	}
}

// Notes returns up to ten, and then one that counts the rest.
func (d *Doubts) Notes() []*Error {
	if d.more == 0 {
		return d.notes
	}
	return append(slices.Clip(d.notes), &Error{Problem: fmt.Sprintf("and %d more unknown %s", d.more, text.Plural(d.more, "field", "fields"))})
}
