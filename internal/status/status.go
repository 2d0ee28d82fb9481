// Package status computes the conditions and annotations that healthgate keeps on other objects. The mutating
// webhooks, the reconcilers and the command line all call it.
package status

import (
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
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

func (r *Report) add(present []gardencorev1beta1.Condition, c gardencorev1beta1.Condition, now time.Time) {
	// This is far below what any API server takes, and more than anyone reads.
	const longest = 4096
	if len(c.Message) > longest {
		c.Message = strings.ToValidUTF8(c.Message[:longest], "") + "..."
	}
	c.Reason = v1alpha1.ReasonPrefix + c.Reason
	r.Conditions = append(r.Conditions, health.Transition(present, c, now))
}

func (r *Report) addResult(present []gardencorev1beta1.Condition, result health.Result, now time.Time) {
	r.add(present, result.Condition(), now)
	r.Results = append(r.Results, result)
	if at := result.TurnsFalse; !at.IsZero() && (r.Recheck.IsZero() || at.Before(r.Recheck)) {
		r.Recheck = at
	}
}

// Merge puts healthgate's conditions into a list, each in its place or else at the end, and removes those of its own
// that are no longer among them. Other writers' conditions stay, even if healthgate has one of the same type.
func Merge(present, ours []gardencorev1beta1.Condition) []gardencorev1beta1.Condition {
	var merged []gardencorev1beta1.Condition
	for _, c := range present {
		if !gate.IsOwn(c) {
			merged = append(merged, c)
		} else if next := health.FindCondition(ours, c.Type); next.Type != "" && !has(merged, c.Type) {
			merged = append(merged, next)
		}
	}
	for _, c := range ours {
		if !has(merged, c.Type) {
			merged = append(merged, c)
		}
	}
	return merged
}

func has(conditions []gardencorev1beta1.Condition, typ gardencorev1beta1.ConditionType) bool {
	return slices.ContainsFunc(conditions, func(c gardencorev1beta1.Condition) bool { return c.Type == typ })
}
