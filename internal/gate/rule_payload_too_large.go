package gate

import (
	"context"
	"errors"

	"github.com/healthgate/healthgate/managedresources"
)

// payload-too-large: the payload is past the stated limits. It is the one denial that needs no proof of harm.
func (u *payloadUpdate) payloadTooLarge(ctx context.Context) []Finding {
	if !errors.Is(u.after.err, managedresources.ErrTooLarge) {
		return nil
	}
	finding := Finding{Field: "spec.secretRefs", Message: u.after.err.Error() + ". Split it over several ManagedResources."}
	if stored, _, err := u.secretsOf(ctx, u.old); err != nil {
		finding.excuse(u.oldDefect(false))
	} else if managedresources.CheckLimits(stored) != nil {
		finding.excuse(alreadyStored)
	}
	return []Finding{finding}
}
