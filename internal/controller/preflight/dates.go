package preflight

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/status"
)

// remembered is how long a rule must have been clear before a risk starts a new hold. One that returns every night
// would otherwise deny every maintenance.
const remembered = 24 * time.Hour

// dates are those from which maxHold counts in one shoot. One for each rule, and not for each risk, keeps objects that
// come and go from renewing a hold.
type dates map[v1alpha1.RuleID]releasesv1alpha1.RuleDates

func isUnchecked(r preflight.Risk) bool { return r.Unchecked }

// isProven reports whether a risk may deny an upgrade to Kubernetes 1.to.
func isProven(r preflight.Risk, to int32) bool { return !r.Unproven && !r.Unchecked && r.Minor <= to }

// see takes the result of a check. A rule that could not look keeps its dates.
func (d dates) see(result preflight.Result, at time.Time) {
	stamp := metav1.NewTime(at).Rfc3339Copy()
	for _, id := range preflight.InsideRules() {
		risks := slices.DeleteFunc(slices.Clone(result.Risks), func(r preflight.Risk) bool { return r.Rule != id })
		known, isKnown := d[id]
		if !known.Until.IsZero() && at.Sub(known.Until.Time) > remembered {
			delete(d, id)
			isKnown = false
		}
		switch {
		case slices.ContainsFunc(risks, func(r preflight.Risk) bool { return isProven(r, result.To) }):
			d[id] = releasesv1alpha1.RuleDates{Rule: id, Since: earlier(d[id].Since, stamp)}
		case isKnown && known.Until.IsZero() && !slices.ContainsFunc(risks, isUnchecked):
			known.Until = stamp
			d[id] = known
		}
	}
}

// inherit replaces the dates of the same rules, which are of this leader's first checks at most. Those must be seen again.
func (d dates) inherit(reported []releasesv1alpha1.RuleDates) {
	for _, known := range reported {
		if !known.Since.IsZero() && slices.Contains(preflight.InsideRules(), known.Rule) {
			known.Since = earlier(known.Since, d[known.Rule].Since)
			d[known.Rule] = known
		}
	}
}

func earlier(a, b metav1.Time) metav1.Time { return metav1.NewTime(status.Earliest(a.Time, b.Time)) }

// addTo returns a copy of the result that has the dates.
func (d dates) addTo(result preflight.Result) preflight.Result {
	result.Risks, result.Dates = slices.Clone(result.Risks), nil
	for i, risk := range result.Risks {
		if known := d[risk.Rule]; known.Until.IsZero() && !risk.Unproven {
			result.Risks[i].Since = known.Since
		}
	}
	for _, id := range preflight.InsideRules() {
		if known, found := d[id]; found {
			result.Dates = append(result.Dates, known)
		}
	}
	return result
}
