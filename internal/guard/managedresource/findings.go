package managedresource

import (
	"fmt"
	"strconv"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/internal/desired"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// describe names an object of a payload in a message, with its namespace if that is not the ManagedResource's.
func describe(mr *resourcesv1alpha1.ManagedResource, ref managedresources.Ref) string {
	name := text.Shorten(ref.Name)
	if ref.Namespace != "" && ref.Namespace != mr.Namespace {
		name = text.Shorten(ref.Namespace) + "/" + name
	}
	return fmt.Sprintf("%s %q", text.Word(ref.Kind), name)
}

// quoteName quotes what a payload has in the place of a key or a port's name, unless it is none. It is then a value
// like any other, perhaps a password in the wrong field.
func quoteName(name string, faultsOf func(string) []string) string {
	if len(faultsOf(name)) > 0 {
		return "(no valid name)"
	}
	return strconv.Quote(name)
}

func describeAll(mr *resourcesv1alpha1.ManagedResource, refs []managedresources.Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = describe(mr, ref)
	}
	return text.List(names)
}

func refsOf(workloads []desired.Workload) []managedresources.Ref {
	refs := make([]managedresources.Ref, len(workloads))
	for i, w := range workloads {
		refs[i] = w.Ref()
	}
	return refs
}

// key names an object in the field Object of a finding and in the stamp, as Kind/namespace/name or Kind/name.
func key(ref managedresources.Ref) string { return text.Key(ref.Kind, ref.Namespace, ref.Name) }

const storedUnread = "the stored payload could not be read, and may have the same defect"

// preexisting returns the reason to only warn of a defect that the stored payload has or may have, so that an old
// defect never blocks another change. It is empty for a defect that is surely new.
func preexisting(u *update, inStored bool) string {
	switch {
	case inStored:
		return "the stored payload has the same defect"
	case u.Before.Err != nil:
		return storedUnread
	default:
		return ""
	}
}
