package metrics

var (
	// ReportFailing is the outcome of the last attempt.
	ReportFailing = gauge(define("healthgate_report_failing",
		"1 while the replica cannot write its decisions to the [report](#the-record-for-the-report), or 0.")).WithLabelValues()
	// ReportUnnamed rises on the replica that finds no room, whichever has made the decision.
	ReportUnnamed = counter(define("healthgate_report_unnamed_total",
		"Decisions that the report counts without their object, for lack of room.")).WithLabelValues()
)
