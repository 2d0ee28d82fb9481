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
	referenceBroken,
	ownershipConflict,
	// Dry runs may use up the time, so only rules that never deny by default come after them.
	immutableField,
	objectInvalid,
	apiWarning,
	podsRefused,
	serviceOrphaned,
	drainBlocked,
}
