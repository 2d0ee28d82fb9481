package metrics

var (
	// StampKeyFailing is the outcome of the last attempt.
	StampKeyFailing = gauge(define("healthgate_stamp_key_failing",
		"1 while the [key for stamps](installation.md#the-key-for-stamps) cannot be read or made, or 0.")).WithLabelValues()
	// IgnoredStamps counts a stamp once, however often it is read.
	IgnoredStamps = counter(defineForLeader("healthgate_ignored_stamps_total",
		"Stamps of the last hour that are no evidence on releases, because their signature is `missing` or `wrong`.", "signature"))
)
