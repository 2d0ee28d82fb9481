package shoot

import (
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
)

type rule = gate.Rule[*update]

// rules run in this order. For UpgradeAllowed they also run on cached Shoots, which have only the fields that
// strip.go keeps.
var rules = append([]rule{
	unhealthyUpgrade,
	unhealthyNodeRoll,
	configurationError,
	knownBadRelease,
	stageNotReached,
}, preflightRules...)

var knownBadRelease = guard.KnownBadRelease(func(u *update) *guard.Env { return u.Env })
