package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/text"
)

// Action is what becomes of a finding.
type Action string

// The actions.
const (
	Deny  Action = "deny"
	Warn  Action = "warn"
	Audit Action = "audit"
)

// Finding is one thing that a rule has to say. It holds no value from a payload.
type Finding struct {
	Rule   v1alpha1.RuleID `json:"rule"`
	Action Action          `json:"action"`
	// Object and Field say where the fault is, for programs. The message names them too.
	Object  string                        `json:"object"`
	Field   string                        `json:"field"`
	Message string                        `json:"message"`
	Codes   []gardencorev1beta1.ErrorCode `json:"codes"`
	// Class is its rule's.
	Class Class `json:"-"`
	// WouldDeny is set if the finding denies in the mode "enforce".
	WouldDeny bool `json:"-"`
	// Unchecked is set if the finding says that the rule could not look at something.
	Unchecked bool `json:"-"`
	// Unproven is set if the finding must not deny, whatever the mode.
	Unproven bool `json:"-"`
	// SparedBy says, for the outcomes WouldDeny and Overridden, which setting or override kept the finding from denying.
	SparedBy string `json:"-"`

	overridden bool
	// summary is set if the finding only counts those that were left out.
	summary bool
}

func (f Finding) String() string {
	line := fmt.Sprintf("%s: %s", f.Rule, f.Message)
	if len(f.Codes) > 0 {
		line += fmt.Sprintf(" %v", f.Codes)
	}
	return line
}

// Downgrade turns a denial into a warning that says why it is none. An empty reason changes nothing.
func (f *Finding) Downgrade(reason string) {
	if reason != "" && !f.Unproven {
		f.Unproven, f.WouldDeny = true, false
		f.Message += " Not denied, because " + reason + "."
	}
}

// NotChecked reports that a rule could not look at something.
func NotChecked(what string, err error) Finding {
	return Finding{Message: fmt.Sprintf("could not check %s: %s.", what, text.Cause(err)), Unproven: true, Unchecked: true}
}

// capped keeps a rule's findings to a number that a person can read, proven ones first.
func capped(findings []Finding) []Finding {
	const most = 10
	if len(findings) <= most {
		return findings
	}
	rank := map[bool]int{false: 0, true: 1}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(rank[a.Unproven], rank[b.Unproven]) })
	more := Finding{Message: fmt.Sprintf("and %d more.", len(findings)-most), Unproven: findings[most].Unproven, summary: true}
	return append(findings[:most], more)
}

// Verdict is the outcome for one update. The zero value allows it.
type Verdict struct {
	Findings []Finding
	// WayOut tells how to overrule a denial.
	WayOut string
	// Gaps are what the verdict does not cover.
	Gaps []Gap
}

// Allowed reports whether no finding denies.
func (v Verdict) Allowed() bool {
	return !slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Action == Deny })
}

// Lines renders the findings that have the given action.
func (v Verdict) Lines(action Action) []string {
	var lines []string
	for _, f := range v.Findings {
		if f.Action == action {
			lines = append(lines, f.String())
		}
	}
	return lines
}

// Denial renders all reasons for a denial, and the way out.
func (v Verdict) Denial() string {
	return strings.Join(append(v.Lines(Deny), v.WayOut), "\n")
}
