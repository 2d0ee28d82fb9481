// Package status puts healthgate's conditions and annotations on other writers' objects, as minimal JSON patches.
package status

import (
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/text"
)

// Report is what healthgate has to say about one object.
type Report struct {
	// State is empty for kinds that get no annotation.
	State health.State
	// Conditions are all of healthgate's, dated against the object's present ones.
	Conditions []gardencorev1beta1.Condition
	// Results are the checks behind them.
	Results []health.Result
	// Recheck is when time alone will change the report, or zero.
	Recheck time.Time
}

// Annotation returns a state as the value of healthgate.dev/health.
func Annotation(state health.State) string { return strings.ToLower(string(state)) }

// Add appends a condition, which keeps the times of the present one of its type as far as they still hold.
func (r *Report) Add(present []gardencorev1beta1.Condition, c gardencorev1beta1.Condition, now time.Time) {
	// This is far below what any API server takes, and more than anyone reads.
	const longest = 4096
	c.Reason, c.Message = v1alpha1.ReasonPrefix+c.Reason, text.Truncate(c.Message, longest)
	r.Conditions = append(r.Conditions, health.Transition(present, c, now))
}

// AddResult appends the condition that a group of checks amounts to.
func (r *Report) AddResult(present []gardencorev1beta1.Condition, result health.Result, now time.Time) {
	r.Add(present, result.Condition(), now)
	r.Results = append(r.Results, result)
	r.Recheck = Earliest(r.Recheck, result.TurnsFalse)
}

// Merge puts healthgate's conditions into a list, each in its place or else at the end, and removes those of its own
// that are no longer among them. Other writers' conditions stay, even if healthgate has one of the same type.
func Merge(present, ours []gardencorev1beta1.Condition) []gardencorev1beta1.Condition {
	var merged []gardencorev1beta1.Condition
	for _, c := range present {
		if !IsOwn(c) {
			merged = append(merged, c)
		} else if next := health.FindCondition(ours, c.Type); next.Type != "" && !Has(merged, c.Type) {
			merged = append(merged, next)
		}
	}
	for _, c := range ours {
		if !Has(merged, c.Type) {
			merged = append(merged, c)
		}
	}
	return merged
}
