package gate

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
)

// circumstances are all that bears on the outcome of one finding.
type circumstances struct {
	mode, ofRule, ofNamespace v1alpha1.Mode
	onlyWarns, unproven       bool
	exemption                 Exemption
	overridden, unreadable    bool
}

func (c circumstances) Exemption(context.Context, Class) Exemption { return c.exemption }

func (c circumstances) judge(t *testing.T) Finding {
	t.Helper()
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	rule := Rule[circumstances]{ID: "a", Default: Deny, Check: func(context.Context, circumstances) []Finding { return []Finding{{Unproven: c.unproven}} }}
	if c.onlyWarns {
		rule.Default = Warn
	}
	spec := v1alpha1.PolicySpec{Mode: c.mode}
	if c.ofRule != "" {
		spec.Rules = map[v1alpha1.RuleID]v1alpha1.Mode{rule.ID: c.ofRule}
	}
	obj := &metav1.ObjectMeta{}
	if c.overridden {
		obj.Annotations = map[string]string{v1alpha1.AnnotationOverrideUntil: "2026-03-01T13:00:00Z", v1alpha1.AnnotationOverrideReason: "why"}
	}
	g := Gate{Policy: &policy.Policy{PolicySpec: spec}, Now: now, NamespaceLabels: func(context.Context, string) (map[string]string, error) {
		if c.unreadable {
			return nil, errors.New("refused")
		}
		return map[string]string{v1alpha1.LabelMode: string(c.ofNamespace)}, nil
	}}
	return Judge(t.Context(), g, Subject{Object: obj}, []Rule[circumstances]{rule}, c).Findings[0]
}

func TestAnOutcomeSaysWhatEnforcingWouldDo(t *testing.T) {
	const (
		enforce, warn, audit = v1alpha1.ModeEnforce, v1alpha1.ModeWarn, v1alpha1.ModeAudit
		override             = `an override holds until 2026-03-01T13:00:00Z ("why")`
	)
	hibernating, ofShoot := Exemption{Reason: "it hibernates"}, Exemption{Reason: "the Shoot's", IsOverride: true}
	for _, c := range []struct {
		circumstances
		want     Outcome
		sparedBy string
	}{
		{circumstances{mode: enforce}, Denied, ""},
		{circumstances{mode: warn}, WouldDeny, BySpecMode},
		{circumstances{mode: audit, ofNamespace: enforce}, WouldDeny, BySpecMode},
		{circumstances{mode: warn, ofNamespace: "nonsense"}, WouldDeny, BySpecMode},
		{circumstances{mode: warn, ofRule: audit}, WouldDeny, BySpecRules},
		{circumstances{mode: warn, ofNamespace: warn}, WouldDeny, ByNamespace},
		{circumstances{mode: warn, onlyWarns: true, ofRule: enforce, ofNamespace: warn}, WouldDeny, ByNamespace},
		{circumstances{mode: warn, onlyWarns: true}, "", ""},
		{circumstances{mode: warn, unproven: true}, "", ""},
		{circumstances{mode: warn, exemption: hibernating}, "", ""},
		{circumstances{mode: warn, unreadable: true}, "", ""},
		{circumstances{mode: enforce, overridden: true}, Overridden, override},
		{circumstances{mode: warn, overridden: true, unreadable: true}, Overridden, override},
		{circumstances{mode: enforce, exemption: ofShoot}, Overridden, ofShoot.Reason},
		{circumstances{mode: enforce, overridden: true, exemption: hibernating}, "", ""},
		{circumstances{mode: enforce, overridden: true, onlyWarns: true}, "", ""},
		{circumstances{mode: enforce, overridden: true, unproven: true}, "", ""},
	} {
		got := c.judge(t)
		if got.Outcome() != c.want || got.SparedBy != c.sparedBy {
			t.Errorf("%+v: got %q, spared by %q", c, got.Outcome(), got.SparedBy)
		}

		enforcing := c.circumstances
		if enforcing.mode, enforcing.ofNamespace = enforce, ""; enforcing.ofRule != "" {
			enforcing.ofRule = enforce
		}
		if denies := enforcing.judge(t).Action == Deny; denies != (c.want == Denied || c.want == WouldDeny) {
			t.Errorf("%+v: enforcing denies: %t", c, denies)
		}
	}
}
