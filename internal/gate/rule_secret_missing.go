package gate

import (
	"context"
	"fmt"
)

// secret-missing: a referenced Secret does not exist. It may still be written, and nothing is applied until then.
func (u *payloadUpdate) secretMissing(context.Context) []Finding {
	var findings []Finding
	for _, name := range u.after.missing {
		findings = append(findings, Finding{
			Object: "Secret/" + u.mr.Namespace + "/" + name, Field: "spec.secretRefs",
			Message: fmt.Sprintf("Secret %q does not exist yet. Its content will roll out unchecked.", shorten(name)),
		})
	}
	return findings
}
