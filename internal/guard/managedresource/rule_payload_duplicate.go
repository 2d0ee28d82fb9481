package managedresource

import (
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

var payloadDuplicate = rule{
	ID: "payload-duplicate", Default: gate.Warn,
	Description: "There are two different copies of one object",
	Check:       checkPayloadDuplicate,
}

func checkPayloadDuplicate(_ context.Context, u *update) []gate.Finding {
	var findings []gate.Finding
	for _, first := range u.After.Objects {
		copies := u.After.Copies(first.Ref())
		if copies[0] != first || !resourcemanager.Reconciles(first) {
			continue
		}
		i := slices.IndexFunc(copies[1:], func(other *managedresources.Object) bool {
			return resourcemanager.Reconciles(other) && !other.Equal(first)
		})
		if i < 0 {
			continue
		}
		other := copies[i+1]
		finding := gate.Finding{
			Object: key(first.Ref()),
			Message: fmt.Sprintf("%s has two different copies (%s; and %s). They overwrite each other on every sync.",
				describe(u.New, first.Ref()), first.Source, other.Source),
		}
		finding.Unproven = u.Before.HasDocument(first.Source) && u.Before.HasDocument(other.Source)
		findings = append(findings, finding)
	}
	return findings
}
