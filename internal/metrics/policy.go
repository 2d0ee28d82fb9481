package metrics

// PolicyMode is computed at each scrape.
var PolicyMode = define("healthgate_policy_mode", "1 for the policy's [mode](policy.md#modes) that is in force, and 0 for the other three.", "mode")
