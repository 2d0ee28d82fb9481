package shoot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
)

// addUpgradeReady adds that constraint if the Shoot is among those that are checked.
func addUpgradeReady(report *status.Report, env *guard.Env, shoot *gardencorev1beta1.Shoot, found inspection) {
	switch present := health.FindCondition(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeReady); {
	case found.knowsLess():
		if present.Type != "" {
			report.Conditions = append(report.Conditions, present)
		}
	case found.expected:
		report.Add(shoot.Status.Constraints, upgradeReady(env, shoot, found), env.Now)
		report.Recheck = status.Earliest(report.Recheck, found.until)
	}
}

// upgradeReady has a finding on each line of its message, the gravest first. It leaves out a running operation, which
// would turn it False in every reconciliation.
func upgradeReady(env *guard.Env, shoot *gardencorev1beta1.Shoot, found inspection) gardencorev1beta1.Condition {
	present := inventory.MinorOf(shoot.Spec.Kubernetes.Version)
	failed, _ := preflight.OperationOf(shoot)
	var proven, unchecked, others []string
	for _, risk := range slices.Concat(constraintRisks(shoot), failed, found.Risks) {
		isPast := risk.Minor > 0 && int(risk.Minor) <= present && !risk.OnNodes
		switch f := preflight.FindingOf(risk, present+1); {
		case isPast, env.Gate().ModeOf(risk.Rule) == v1alpha1.ModeOff:
		case f.Unchecked:
			unchecked = append(unchecked, f.String())
		case f.Unproven:
			others = append(others, f.String())
		default:
			proven = append(proven, f.String())
		}
	}
	if found.err != nil {
		found.Unknown = "its seed's report could not be read: " + text.Cause(found.err)
	}
	if found.Unknown = cmp.Or(found.Unknown, found.outdated(present+1)); found.Unknown != "" {
		unchecked = append(unchecked, "What an upgrade would break inside the cluster is not known, since "+found.Unknown+".")
	}
	if found.Abridged {
		others = append(others, "The seed's report has no room for all that it found. "+whereToSeeAll)
	}

	c, lines := gardencorev1beta1.Condition{Type: v1alpha1.ConstraintUpgradeReady}, slices.Concat(proven, unchecked, others)
	switch {
	case len(proven) > 0:
		c.Status, c.Reason, c.Codes = gardencorev1beta1.ConditionFalse, "AtRisk", []gardencorev1beta1.ErrorCode{v1alpha1.ErrorUpgradeNotReady}
	case len(unchecked) > 0:
		c.Status, c.Reason = gardencorev1beta1.ConditionUnknown, "NotChecked"
	default:
		c.Status, c.Reason = gardencorev1beta1.ConditionTrue, map[bool]string{false: "Ready", true: "ReadyWithWarnings"}[len(others) > 0]
		lines = slices.Insert(lines, 0, fmt.Sprintf("Nothing was found that an upgrade to Kubernetes 1.%d is certain to break.", present+1))
	}
	c.Message = strings.Join(lines, "\n")
	return c
}

// nextMinorOf tells whether the Shoot can take it now. It goes by the constraint, which the Shoot's owner can read too.
func nextMinorOf(ctx context.Context, env *guard.Env, shoot *gardencorev1beta1.Shoot, whatIf gate.Verdict) guard.NextMinor {
	next := fmt.Sprintf("1.%d", inventory.MinorOf(shoot.Spec.Kubernetes.Version)+1)
	ready := health.FindCondition(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeReady)
	firstLine, _, _ := strings.Cut(ready.Message, "\n")

	reasons := whatIf.Lines(gate.Deny)
	if ready.Status == gardencorev1beta1.ConditionFalse {
		reasons = append(reasons, firstLine)
	}
	failed, running := preflight.OperationOf(shoot)
	for _, risk := range slices.Concat(constraintRisks(shoot), failed, running) {
		if env.Gate().ModeOf(risk.Rule) != v1alpha1.ModeOff {
			reasons = append(reasons, preflight.FindingOf(risk, 0).String())
		}
	}
	// A profile that cannot be read proves nothing.
	if profile, _ := env.Cluster.CloudProfile(ctx, shoot); profile != nil && !slices.ContainsFunc(profile.Kubernetes.Versions, func(v gardencorev1beta1.ExpirableVersion) bool {
		return strings.HasPrefix(v.Version, next+".") && offered(profile.Kubernetes.Versions, v.Version, env.Now)
	}) {
		reasons = append(reasons, "Its cloud profile offers no Kubernetes "+next+".")
	}
	answer := guard.NextMinor{Version: next, Ready: guard.Yes, Inspected: ready.Type != ""}
	switch {
	case IsBeingDeleted(shoot):
		answer.Ready, answer.Why = guard.No, "It is being deleted."
	case len(reasons) > 0:
		answer.Ready, answer.Why = guard.No, reasons[0]
	case ready.Status == gardencorev1beta1.ConditionUnknown:
		answer.Ready, answer.Why = guard.Unknown, firstLine
	}
	return answer
}
