package cli

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// isSteady reports whether the output must not change by the passing of time alone.
func (o *options) isSteady() bool { return o.frame != nil && o.frame.steady }

// age words how long ago something began, for a column.
func (o *options) age(since time.Time) string {
	switch {
	case since.IsZero():
		return "-"
	case o.isSteady():
		return timestamp(since)
	default:
		// The cluster's clock may be ahead of this one.
		return duration.HumanDuration(max(o.now.Sub(since), 0))
	}
}

// ago completes a sentence, as in "30m ago".
func (o *options) ago(at time.Time) string {
	if o.isSteady() {
		return "at " + o.age(at)
	}
	return o.age(at) + " ago"
}

// lasting completes a sentence, as in "for 30m".
func (o *options) lasting(since time.Time) string {
	if o.isSteady() {
		return "since " + o.age(since)
	}
	return "for " + o.age(since)
}
