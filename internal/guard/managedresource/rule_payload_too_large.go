package managedresource

import (
	"context"
	"errors"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/managedresources"
)

// This is the one denial that needs no proof of harm, since such a payload cannot be checked at all.
var payloadTooLarge = rule{
	ID: "payload-too-large", Default: gate.Deny, Class: gate.Payload,
	Description: "The payload is past the [limits](#payload-limits)",
	Check:       checkPayloadTooLarge,
}

func checkPayloadTooLarge(_ context.Context, u *update) []gate.Finding {
	if !errors.Is(u.After.Err, managedresources.ErrTooLarge) {
		return nil
	}
	finding := gate.Finding{Field: "spec.secretRefs", Message: u.After.Err.Error() + ". Split it over several ManagedResources."}
	if errors.Is(u.StoredLimits, managedresources.ErrTooLarge) {
		finding.Downgrade(preexisting(u, true))
	} else if u.StoredLimits != nil {
		finding.Downgrade(storedUnread)
	}
	return []gate.Finding{finding}
}
