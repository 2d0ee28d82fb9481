package shoot

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
)

type rule = gate.Rule[*update]

// rules run in this order. The leader also runs them on the cached Shoot, for UpgradeAllowed, so see strip before a
// rule reads a new field.
var rules = []rule{
	unhealthyUpgrade,
	unhealthyNodeRoll,
	configurationError,
	guard.KnownBadRelease(func(u *update) (*guard.Env, client.Object) { return u.Env, u.Old }),
}
