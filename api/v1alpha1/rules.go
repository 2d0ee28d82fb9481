package v1alpha1

// RuleID names a rule in the policy, in findings and in metrics.
type RuleID string

// Mode says what becomes of a rule's findings.
// +kubebuilder:validation:Enum=enforce;warn;audit;"off"
type Mode string

// The modes, from the strictest to the softest.
const (
	// ModeEnforce denies the request.
	ModeEnforce Mode = "enforce"
	// ModeWarn admits it, with a warning for the client.
	ModeWarn Mode = "warn"
	// ModeAudit admits it, and leaves only an Event, a metric and an audit annotation.
	ModeAudit Mode = "audit"
	// ModeOff checks nothing.
	ModeOff Mode = "off"
)
