package gate

import (
	"context"
	"iter"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/parallel"
)

// Rule is one check of an update of the type U. "make generate" copies its ID to the API, and its ID, default, class
// and description to the manual.
type Rule[U any] struct {
	ID v1alpha1.RuleID
	// Default is what becomes of a proven finding: Deny, or Warn unless the policy enforces this very rule.
	Default Action
	Class   Class
	// Description says in one line of Markdown when the rule fires.
	Description string
	// Check only reads. It may be called more than once for an update, and fills in neither Rule nor Action.
	Check func(context.Context, U) []Finding
	// Concurrent lets it run side by side with its neighbours in the list that have this set too.
	Concurrent bool
}

// run checks the rules that are not off, and yields their findings in the list's order.
func run[U any](ctx context.Context, g Gate, rules []Rule[U], u U) iter.Seq2[Rule[U], []Finding] {
	return func(yield func(Rule[U], []Finding) bool) {
		rest := slices.DeleteFunc(slices.Clone(rules), func(r Rule[U]) bool { return g.ModeOf(r.ID) == v1alpha1.ModeOff })
		for len(rest) > 0 {
			together := 1
			for rest[0].Concurrent && together < len(rest) && rest[together].Concurrent {
				together++
			}
			found := make([][]Finding, together)
			if together == 1 {
				found[0] = rest[0].Check(ctx, u)
			} else {
				parallel.Each(rest[:together], func(i int, r Rule[U]) { found[i] = r.Check(ctx, u) })
			}
			for i, findings := range found {
				if !yield(rest[i], findings) {
					return
				}
			}
			rest = rest[together:]
		}
	}
}

// Class groups the rules whose findings get the same treatment. A rule need not have one.
type Class string

// The classes.
const (
	// Payload findings carry ERR_CONFIGURATION_PROBLEM.
	Payload Class = "payload"
	// Health findings only warn about an update that has an exemption.
	Health Class = "health"
	// Release findings have exemptions too, but maxHold is not among them.
	Release Class = "release"
	// Stage findings only warn about a forced update.
	Stage Class = "stage"
	// Preflight findings have the exemptions of Health findings.
	Preflight Class = "pre-flight"
)

// Holds reports whether the class denies for the state that an update meets, and not for a defect of the update.
func (c Class) Holds() bool { return c == Health || c == Release }

// RuleInfo is a rule without its check.
type RuleInfo struct {
	ID          v1alpha1.RuleID
	Default     Action
	Class       Class
	Description string
}

// Describe returns the rules in a form that is the same for every type of update.
func Describe[U any](rules []Rule[U]) []RuleInfo {
	infos := make([]RuleInfo, len(rules))
	for i, r := range rules {
		infos[i] = RuleInfo{r.ID, r.Default, r.Class, r.Description}
	}
	return infos
}
