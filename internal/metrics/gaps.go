package metrics

// SkippedChecks has the name of a built-in kind as its label "kind", or "other", since a payload can name any kind.
var SkippedChecks = counter(define("healthgate_skipped_checks_total",
	"Checks that were [left out](rules.md#what-stays-unchecked) for a lasting reason, by built-in kind or `other`.", "kind", "reason"))
