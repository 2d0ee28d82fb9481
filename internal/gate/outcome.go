package gate

import "github.com/healthgate/healthgate/api/v1alpha1"

// Outcome says what became of a finding that was enough for a denial.
type Outcome string

// The outcomes.
const (
	Denied Outcome = "denied"
	// WouldDeny means that only the mode kept the finding from denying.
	WouldDeny Outcome = "would-deny"
	// Overridden means that the finding would deny in the mode "enforce", were it not for an override.
	Overridden Outcome = "overridden"
)

// What can give a rule a softer mode than "enforce". They are values of Finding.SparedBy.
const (
	BySpecMode  = "spec.mode"
	BySpecRules = "spec.rules"
	ByNamespace = "namespace label"
)

// Outcome is empty for a finding that denies in no mode: its rule only warns, it has no proof, or it has an exemption.
func (f Finding) Outcome() Outcome {
	switch {
	case f.Action == Deny:
		return Denied
	case f.WouldDeny:
		return WouldDeny
	case f.overridden:
		return Overridden
	default:
		return ""
	}
}

// Exemption is a circumstance in which a finding only warns. The zero value is none.
type Exemption struct {
	// Reason completes "Not denied, because".
	Reason string
	// IsOverride is set if the only reason is that someone has asked for it.
	IsOverride bool
}

// exempt downgrades a finding that would deny.
func (f *Finding) exempt(e Exemption) {
	if !f.WouldDeny || e.Reason == "" {
		return
	}
	if f.Downgrade(e.Reason); e.IsOverride {
		f.overridden, f.SparedBy = true, e.Reason
	}
}

// softenedBy names the narrowest setting that keeps a rule from enforcing. It goes on doing so when the wider ones change.
func (g Gate) softenedBy(id v1alpha1.RuleID, ofNamespace v1alpha1.Mode) string {
	if softer(v1alpha1.ModeEnforce, ofNamespace) != v1alpha1.ModeEnforce {
		return ByNamespace
	}
	if _, ok := g.Policy.Rules[id]; ok {
		return BySpecRules
	}
	return BySpecMode
}
