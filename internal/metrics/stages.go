package metrics

// StagedVersions has no series unless the policy has stages.
var StagedVersions = gauge(defineForLeader("healthgate_staged_versions",
	"Versions in the [stages](stages.md) that are `waiting` for a soak, have `stopped` on a stage that they broke, or are `unlisted` for lack of room.", "state"))
