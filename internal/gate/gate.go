// Package gate turns the findings of rules into a verdict, under the policy's modes and the object's override. It
// knows no kind of object.
package gate

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
)

// Gate holds what a verdict depends on besides the findings.
type Gate struct {
	Policy *policy.Policy
	Now    time.Time
	// NamespaceLabels reads the labels of a namespace, which may soften the mode.
	NamespaceLabels func(ctx context.Context, namespace string) (map[string]string, error)
	// Unabridged keeps all of a rule's findings, and not only as many as fit into an answer to a request.
	Unabridged bool
}

// Subject is the object as it is submitted.
type Subject struct {
	metav1.Object
	// Resource is how a command line names its kind.
	Resource string
	// Exists is false for a creation.
	Exists bool
}

// Update is what the rules of one kind look at.
type Update interface {
	// Exemption says why the rules of a class only warn about this update, if they do.
	Exemption(ctx context.Context, of Class) Exemption
}

// Judge runs the rules in their order, and decides what becomes of their findings. Whatever can soften a finding is
// asked for only if there is one.
func Judge[U Update](ctx context.Context, g Gate, s Subject, rules []Rule[U], u U) Verdict {
	rulesCtx, cancel := LeaveTimeToDecide(ctx)
	defer cancel()

	var findings []Finding
	for r, found := range run(rulesCtx, g, rules, u) {
		if !g.Unabridged {
			found = capped(found)
		}
		for _, f := range found {
			f.Rule, f.Class = r.ID, r.Class
			f.WouldDeny = !f.Unproven && (r.Default == Deny || g.Policy.Rules[r.ID] == v1alpha1.ModeEnforce)
			if r.Class == Payload && !f.Unchecked && !f.summary {
				f.Codes = []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorConfigurationProblem}
			}
			if f.WouldDeny {
				f.exempt(u.Exemption(ctx, r.Class))
			}
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 {
		return Verdict{}
	}
	return g.decide(ctx, s, findings)
}

// HasFinding reports whether any rule that is not off has something to say. It stops at the first that does.
func HasFinding[U any](ctx context.Context, g Gate, rules []Rule[U], u U) bool {
	for _, found := range run(ctx, g, rules, u) {
		if len(found) > 0 {
			return true
		}
	}
	return false
}

// LeaveTimeToDecide returns the context for the reads of rules. It ends before the given one, so that a slow target
// cannot use up the time for reading exemptions and the namespace's mode.
func LeaveTimeToDecide(ctx context.Context) (context.Context, context.CancelFunc) {
	const timeToDecide = 500 * time.Millisecond
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-timeToDecide))
	}
	return context.WithCancel(ctx)
}
