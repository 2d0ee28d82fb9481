package cli

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/kinds"
)

// managedResourceName takes NAME, or KIND/NAME with any of kubectl's spellings of ManagedResource. It asks no cluster,
// so that a wrong argument fails at once.
func managedResourceName(arg string) (string, error) {
	kind, name, hasKind := strings.Cut(arg, "/")
	if !hasKind {
		name = arg
	} else if !meansManagedResource(kind) {
		return "", fmt.Errorf("%q is not a ManagedResource, which this command needs; write NAME or mr/NAME", arg)
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%q is no valid name of a ManagedResource, which has up to 253 lower-case letters, digits, dashes and dots", name)
	}
	return name, nil
}

func meansManagedResource(kind string) bool {
	resource, qualifier, _ := strings.Cut(strings.ToLower(kind), ".")
	gvk := kinds.ManagedResource
	return slices.Contains([]string{"mr", "managedresource", "managedresources"}, resource) &&
		slices.Contains([]string{"", gvk.Group, gvk.Version + "." + gvk.Group}, qualifier)
}
