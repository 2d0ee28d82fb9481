package metrics

var (
	// PolicyMissing is computed at each scrape.
	PolicyMissing = define("healthgate_policy_missing", "1 while the policy is [deleted](policy.md#a-deleted-policy) and its last spec stays in force, or 0.")
	// OverdueWrites counts the writes that may have raced an object's own controller.
	OverdueWrites = counter(defineForLeader("healthgate_overdue_writes_total",
		"Writes of conditions that [waited in vain](conditions.md#when-they-are-written) for the object's own controller to report.", "kind"))
)
