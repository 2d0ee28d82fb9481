package metrics

var (
	// GardenConnected has no series unless the server has a --seed-name.
	GardenConnected = gauge(defineForLeader("healthgate_garden_connected", "On a seed, 1 while it [shares verdicts](landscape.md#when-the-garden-is-away) with the garden, or 0."))
	// SeedReports has a series for each reason of the condition Accepted.
	SeedReports = gauge(defineForLeader("healthgate_seed_reports", "In the garden, the seeds' reports that are `Merged`, `Stale`, `Garbled` or `Oversized`.", "state"))
)
