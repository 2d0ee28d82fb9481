package gate

import (
	"context"
	"slices"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

type class int

const (
	// payloadRule findings carry ERR_CONFIGURATION_PROBLEM.
	payloadRule class = iota
	// healthRule findings are subject to the exemptions.
	healthRule
	// releaseRule findings are subject to them too, but for maxHold.
	releaseRule
	// advice only warns, unless the policy enforces that very rule.
	advice
)

type rule[U any] struct {
	id    v1alpha1.RuleID
	class class
	check func(U, context.Context) []Finding
}

var payloadRules = []rule[*payloadUpdate]{
	{v1alpha1.RulePayloadTooLarge, payloadRule, (*payloadUpdate).payloadTooLarge},
	{v1alpha1.RulePayloadUndecodable, payloadRule, (*payloadUpdate).payloadUndecodable},
	{v1alpha1.RuleUnknownKind, payloadRule, (*payloadUpdate).unknownKind},
	{v1alpha1.RuleUnhealthyRollout, healthRule, (*payloadUpdate).unhealthyRollout},
	{v1alpha1.RuleDependencyUnhealthy, healthRule, (*payloadUpdate).dependencyUnhealthy},
	{v1alpha1.RuleKnownBadRelease, releaseRule, (*payloadUpdate).knownBadRelease},
	{v1alpha1.RuleSecretMissing, advice, (*payloadUpdate).secretMissing},
	{v1alpha1.RulePayloadDuplicate, advice, (*payloadUpdate).payloadDuplicate},
	{v1alpha1.RuleObjectRemoved, advice, (*payloadUpdate).objectRemoved},
	// The dry runs come last, because they may use up the time.
	{v1alpha1.RuleImmutableField, payloadRule, (*payloadUpdate).immutableField},
	{v1alpha1.RuleObjectInvalid, payloadRule, (*payloadUpdate).objectInvalid},
}

var shootRules = []rule[*shootUpdate]{
	{v1alpha1.RuleUnhealthyUpgrade, healthRule, (*shootUpdate).unhealthyUpgrade},
	{v1alpha1.RuleUnhealthyNodeRoll, healthRule, (*shootUpdate).unhealthyNodeRoll},
	{v1alpha1.RuleConfigurationError, healthRule, (*shootUpdate).configurationError},
	{v1alpha1.RuleKnownBadRelease, releaseRule, (*shootUpdate).knownBadRelease},
}

// Rules lists the ID of every rule.
func Rules() []v1alpha1.RuleID {
	var ids []v1alpha1.RuleID
	for _, r := range payloadRules {
		ids = append(ids, r.id)
	}
	for _, r := range shootRules {
		if !slices.Contains(ids, r.id) {
			ids = append(ids, r.id)
		}
	}
	return ids
}
