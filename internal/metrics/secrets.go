package metrics

// PayloadSecrets leaves out the Secrets that are immutable or missing.
var PayloadSecrets = gauge(defineForLeader("healthgate_payload_secrets",
	"Mutable [payload Secrets](rules.md#secrets-edited-in-place) that are `guarded`, or `unlisted` for lack of room, and those still `unread`, which may be mutable.", "state"))
