package shoot

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
)

type rule = gate.Rule[*update]

// rules run in this order. For UpgradeAllowed they also run on cached Shoots, which have only the fields that
// strip.go keeps.
var rules = []rule{
	unhealthyUpgrade,
	unhealthyNodeRoll,
	configurationError,
	guard.KnownBadRelease(func(u *update) (*guard.Env, client.Object) { return u.Env, u.Old }),
}
