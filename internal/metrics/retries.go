package metrics

// These have no series unless the server has --retry-failed-shoots.
var (
	FailedShoots = gauge(defineForLeader("healthgate_failed_shoots",
		"Shoots that have [failed on a verdict](retries.md), and are still `held`, are `due` for a retry, or are `left` to their owners.", "state"))
	ShootRetries = counter(defineForLeader("healthgate_shoot_retries_total", "Retries of such Shoots that were `started`, or that the API server `refused`.", "result"))
)
