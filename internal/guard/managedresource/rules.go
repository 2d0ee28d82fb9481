package managedresource

import (
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
)

type rule = gate.Rule[*update]

// rules run in this order.
var rules = []rule{
	payloadTooLarge,
	payloadUndecodable,
	unknownKind,
	unhealthyRollout,
	dependencyUnhealthy,
	guard.KnownBadRelease(func(u *update) *guard.Env { return u.Env }),
	secretMissing,
	payloadDuplicate,
	objectRemoved,
	// The rules that need dry runs come last, because those may use up the time.
	ownershipConflict,
	immutableField,
	objectInvalid,
	apiWarning,
}
