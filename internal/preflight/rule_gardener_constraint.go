package preflight

import (
	"cmp"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/text"
)

// It needs only the Shoot, so whoever has one calls ConstraintsOf and OperationOf.
var gardenerConstraint = rule{
	id:          "gardener-constraint",
	description: "One of [three constraints](preflight.md#gardener-constraint) of Gardener's is False, or the last operation has failed or is still running",
}

var constraints = []struct {
	typ    gardencorev1beta1.ConditionType
	advice string
}{
	{gardencorev1beta1.ShootMaintenancePreconditionsSatisfied, "Fix the webhook that it names"},
	{gardencorev1beta1.ShootCRDsWithProblematicConversionWebhooks, "Migrate the objects to one stored version"},
	{gardencorev1beta1.ShootCACertificateValiditiesAcceptable, "Rotate the certificate authorities"},
}

func keyOf(shoot *gardencorev1beta1.Shoot) string {
	return "Shoot/" + shoot.Namespace + "/" + shoot.Name
}

// ConstraintsOf returns a risk for each of Gardener's own constraints that speaks against an upgrade.
func ConstraintsOf(shoot *gardencorev1beta1.Shoot) (risks []Risk) {
	for _, constraint := range constraints {
		if c := health.FindCondition(shoot.Status.Constraints, constraint.typ); c.Status == gardencorev1beta1.ConditionFalse {
			said := strings.TrimSuffix(text.Truncate(text.OneLine(cmp.Or(c.Message, c.Reason)), 300), ".")
			risks = append(risks, Risk{
				Rule: gardenerConstraint.id, Object: keyOf(shoot), Field: "status.constraints", Since: c.LastTransitionTime,
				Message: fmt.Sprintf("Gardener's constraint %s is False (%q). %s first.", c.Type, said, constraint.advice),
			})
		}
	}
	return risks
}

// OperationOf returns a risk if the last operation has failed, or else if it is still running.
func OperationOf(shoot *gardencorev1beta1.Shoot) (failed, running []Risk) {
	op := shoot.Status.LastOperation
	if op == nil || op.State == gardencorev1beta1.LastOperationStateSucceeded {
		return nil, nil
	}
	risk := Risk{Rule: gardenerConstraint.id, Object: keyOf(shoot), Field: "status.lastOperation", Since: op.LastUpdateTime}
	if op.State == gardencorev1beta1.LastOperationStateFailed {
		risk.Message = fmt.Sprintf("the last operation, %s, has failed. Fix what status.lastErrors names, and retry it first.", text.Word(string(op.Type)))
		return []Risk{risk}, nil
	}
	// Each attempt renews the operation's own time.
	risk.Since = *cmp.Or(shoot.Status.RetryCycleStartTime, &op.LastUpdateTime)
	risk.Message = fmt.Sprintf("the last operation, %s, is still running. Wait until it has succeeded.", text.Word(string(op.Type)))
	return nil, []Risk{risk}
}
