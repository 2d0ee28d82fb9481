package metrics

// These have no series unless a seed runs the pre-flight checks.
var (
	PreflightShoots = defineForLeader("healthgate_preflight_shoots",
		"On a seed, the shoots whose [pre-flight](preflight.md) result is `checked`, `abridged`, `unknown`, `hibernated`, or `omitted` for lack of room.", "state")
	PreflightRisks = defineForLeader("healthgate_preflight_shoots_at_risk", "On a seed, the shoots in which a pre-flight rule has a proven finding.", "rule")
)
