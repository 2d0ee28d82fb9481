package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/text"
)

// softer returns the less strict of two modes, or a if b is no valid mode.
func softer(a, b v1alpha1.Mode) v1alpha1.Mode {
	if slices.Index(policy.Modes, b) > slices.Index(policy.Modes, a) {
		return b
	}
	return a
}

// ModeOf returns the mode that the policy gives a rule.
func (g Gate) ModeOf(id v1alpha1.RuleID) v1alpha1.Mode {
	if mode, ok := g.Policy.Rules[id]; ok {
		return mode
	}
	return g.Policy.Mode
}

// decide gives each finding its action, under the object's override and the modes of the policy and the namespace.
func (g Gate) decide(ctx context.Context, s Subject, findings []Finding) Verdict {
	onlyWarn := Exemption{Reason: Override(s, g.Now), IsOverride: true}
	labels, err := g.NamespaceLabels(ctx, s.GetNamespace())
	if err != nil && onlyWarn.Reason == "" {
		onlyWarn = Exemption{Reason: fmt.Sprintf("the namespace's mode could not be read (%s)", text.Cause(err))}
	}
	ofNamespace := v1alpha1.Mode(labels[v1alpha1.LabelMode])

	var verdict Verdict
	for _, f := range findings {
		f.exempt(onlyWarn)
		switch mode := softer(g.ModeOf(f.Rule), ofNamespace); {
		case mode == v1alpha1.ModeOff:
			continue
		case mode == v1alpha1.ModeAudit:
			f.Action = Audit
		case mode == v1alpha1.ModeEnforce && f.WouldDeny:
			f.Action = Deny
		default:
			f.Action = Warn
		}
		if f.Outcome() == WouldDeny {
			f.SparedBy = g.softenedBy(f.Rule, ofNamespace)
		}
		verdict.Findings = append(verdict.Findings, f)
	}
	if !verdict.Allowed() {
		verdict.WayOut = Flaw("The object's", s, g.Now) + wayOut(s)
	}
	return verdict
}
