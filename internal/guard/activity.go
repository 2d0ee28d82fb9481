package guard

// Activity is what an object's status tells of its own controller. Gardener's controllers read an object, work, and
// then write its status with the resourceVersion that they read. Any write in between fails theirs, and they try again
// only after the backoff that their earlier failures have built up.
type Activity int

const (
	// AtRest means that the controller has nothing left to report, unless it is reacting to the same event as healthgate.
	AtRest Activity = iota
	// Done means that it has already reported what healthgate has found.
	Done
	// Starting means that it has yet to take up a change, and will write as soon as it does.
	Starting
	// Working means that it has a result to write, which may take long.
	Working
	// Retrying means that its last attempt has failed. The status may not show that the next one is under way.
	Retrying
)
