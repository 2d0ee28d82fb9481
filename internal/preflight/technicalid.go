package preflight

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
)

// What a report has in the place of the shoot's own technical ID, and of another's.
const (
	ownID   = "TECHNICAL-ID"
	otherID = "ANOTHER-SHOOT"
)

// anyID finds the IDs of other shoots. A shoot that is a seed has them as its namespaces.
var anyID = regexp.MustCompile(`shoot--[a-z0-9-]+--[a-z0-9-]+`)

// withoutTechnicalIDs keeps a result from naming its Shoot to the other seeds. A technical ID spells out the project and
// the Shoot. It is the namespace of the ManagedResources, and starts the names of most nodes.
func withoutTechnicalIDs(whole Result, technicalID string) Result {
	own := regexp.MustCompile(regexp.QuoteMeta(strings.ToValidUTF8(technicalID, "?")) + `\b`)
	hide := func(s string) string {
		// The control plane of a self-hosted shoot is in kube-system, which gives nothing away.
		if strings.HasPrefix(technicalID, v1beta1constants.TechnicalIDPrefix) {
			s = own.ReplaceAllLiteralString(s, ownID)
		}
		return anyID.ReplaceAllLiteralString(s, otherID)
	}
	hasID := func(s string) bool { return hide(s) != s }

	hidden := whole
	hidden.Risks, hidden.Placements = nil, nil
	for _, risk := range whole.Risks {
		risk.Message, risk.Object, risk.Field = hide(risk.Message), hide(risk.Object), hide(risk.Field)
		if slices.ContainsFunc(risk.Pools, hasID) {
			risk = onAnyPool(risk)
		}
		hidden.Risks = append(hidden.Risks, risk)
	}
	for _, placement := range whole.Placements {
		placement.Workload = hide(placement.Workload)
		// The garden compares selectors and tolerations with the pools, and would misjudge one that has been altered.
		if encoded, _ := json.Marshal(placement); hasID(string(encoded)) {
			hidden.PlacementsAbridged = true
		} else {
			hidden.Placements = append(hidden.Placements, placement)
		}
	}
	return hidden
}
