package managedresource

import (
	"context"
	"fmt"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/text"
)

// The Secret may still be written, and the resource manager applies nothing until then.
var secretMissing = rule{
	ID: "secret-missing", Default: gate.Warn,
	Description: "A referenced Secret does not exist yet",
	Check:       checkSecretMissing,
}

func checkSecretMissing(_ context.Context, u *update) []gate.Finding {
	var findings []gate.Finding
	for _, name := range u.After.Missing {
		findings = append(findings, gate.Finding{
			Object: "Secret/" + u.New.Namespace + "/" + name, Field: "spec.secretRefs",
			Message: fmt.Sprintf("Secret %q does not exist yet. Its content will roll out unchecked.", text.Shorten(name)),
		})
	}
	return findings
}
