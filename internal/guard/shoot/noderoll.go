package shoot

import (
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
)

// nodeRoll is the replacement of one pool's nodes.
type nodeRoll struct {
	// from is the pool that has the nodes, and to are the pools that get the new ones.
	from  pool
	to    []pool
	cause string
}

func (r nodeRoll) String() string { return fmt.Sprintf("%q (%s)", r.from.name, r.cause) }

// nodeRolls follows Gardener's list of what replaces nodes. It adds the pools that make way for new ones, as a renamed
// pool does.
func nodeRolls(u *update) (rolls []nodeRoll) {
	for _, p := range u.Pools {
		if cause, replaced := p.replacesNodes(); replaced {
			rolls = append(rolls, nodeRoll{pool{p.name, p.old}, []pool{{p.name, p.new}}, cause})
		}
	}
	if added := poolsOnlyIn(u.New, u.Old); len(added) > 0 {
		for _, removed := range poolsOnlyIn(u.Old, u.New) {
			rolls = append(rolls, nodeRoll{removed, added, "it makes way for a new pool"})
		}
	}
	return rolls
}

// possibleRolls returns the pools whose nodes only their provider may replace.
func possibleRolls(u *update) (rolls []nodeRoll) {
	for _, p := range u.Pools {
		if p.providerDecides && !p.keepsNodes {
			rolls = append(rolls, nodeRoll{from: pool{p.name, p.old}, cause: "settings on which the provider decides"})
		}
	}
	return rolls
}

// rollingOperations are the values of gardener.cloud/operation that replace nodes. The last two go on with "=POOLS".
var rollingOperations = []string{
	v1beta1constants.OperationRotateCredentialsStart, v1beta1constants.OperationRotateCAStart, v1beta1constants.OperationRotateServiceAccountKeyStart,
	v1beta1constants.OperationRotateRolloutWorkers, v1beta1constants.OperationRolloutWorkers,
}

// rollingOperation returns such an operation if the update newly asks for one.
func rollingOperation(u *update) string {
	operations := func(shoot *gardencorev1beta1.Shoot) []string {
		return strings.Split(shoot.Annotations[v1beta1constants.GardenerOperation], v1beta1constants.GardenerOperationsSeparator)
	}
	for _, operation := range operations(u.New) {
		name, _, _ := strings.Cut(strings.TrimSpace(operation), "=")
		if slices.Contains(rollingOperations, name) && !slices.Contains(operations(u.Old), operation) && len(u.Pools) > 0 {
			return name
		}
	}
	return ""
}
