package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/managedresources"
)

// payload-duplicate: the payload has two different copies of one object.
func (u *payloadUpdate) payloadDuplicate(context.Context) []Finding {
	var findings []Finding
	for _, first := range u.after.Objects {
		copies := u.after.Copies(first.Ref())
		if copies[0] != first || !judged(first) {
			continue
		}
		i := slices.IndexFunc(copies[1:], func(other *managedresources.Object) bool { return judged(other) && !other.Equal(first) })
		if i < 0 {
			continue
		}
		other := copies[i+1]
		finding := Finding{
			Object: key(first.Ref()),
			Message: fmt.Sprintf("%s has two different copies (%s; and %s). They overwrite each other on every sync.",
				u.name(first.Ref()), first.Source, other.Source),
		}
		finding.unproven = u.isStored(first.Source) && u.isStored(other.Source)
		findings = append(findings, finding)
	}
	return findings
}
