package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Result sums up the checks of one condition type.
type Result struct {
	ConditionType gardencorev1beta1.ConditionType
	// Status is False if a check is unhealthy, else Unknown if one could not run, else Progressing if one is, until
	// the smallest of their thresholds has passed, else True.
	Status  gardencorev1beta1.ConditionStatus
	Reason  string
	Message string
	// Codes are sorted, and listed once each.
	Codes []gardencorev1beta1.ErrorCode

	Passed, Progressing, Unhealthy, CouldNotRun int
	// Outcomes are in the order of the checks.
	Outcomes []Outcome
	// TurnsFalse is when time alone will turn the result False, or zero.
	TurnsFalse time.Time
}

const (
	reasonSuspended = "Suspended"
	reasonSuspected = "Suspected"
	reasonTooLong   = "ProgressingTooLong"
)

// State returns the result as a health state.
func (r Result) State() State {
	if r.Reason == reasonSuspended {
		return Suspended
	}
	return gardenerStates[r.Status]
}

// IsGuess reports whether the result is Progressing, and would be True but for outcomes that are guesses.
func (r Result) IsGuess() bool { return r.Reason == reasonSuspected }

// isGuess allows for a prefix that a caller has put before the reason.
func isGuess(c gardencorev1beta1.Condition) bool { return strings.HasSuffix(c.Reason, reasonSuspected) }

// Condition returns the result as a condition. See Transition for its times.
func (r Result) Condition() gardencorev1beta1.Condition {
	return gardencorev1beta1.Condition{Type: r.ConditionType, Status: r.Status, Reason: r.Reason, Message: r.Message, Codes: r.Codes}
}

// Transition sets a condition's times by comparing it with an object's present conditions. The transition time moves
// only with the status, or when a guess begins or ends. The update time moves only with the content, so that an unchanged
// condition needs no write.
func Transition(present []gardencorev1beta1.Condition, next gardencorev1beta1.Condition, now time.Time) gardencorev1beta1.Condition {
	stamp := metav1.NewTime(now.Truncate(time.Second))
	next.LastTransitionTime, next.LastUpdateTime = stamp, stamp
	if previous := FindCondition(present, next.Type); previous.Status == next.Status && isGuess(previous) == isGuess(next) && !previous.LastTransitionTime.IsZero() {
		next.LastTransitionTime = previous.LastTransitionTime
		if previous.Reason == next.Reason && previous.Message == next.Message && slices.Equal(previous.Codes, next.Codes) {
			return previous
		}
	}
	return next
}

// FindCondition returns the condition of that type, or the zero value.
func FindCondition(conditions []gardencorev1beta1.Condition, typ gardencorev1beta1.ConditionType) gardencorev1beta1.Condition {
	for _, c := range conditions {
		if c.Type == typ {
			return c
		}
	}
	return gardencorev1beta1.Condition{}
}

func aggregate(checks []Check, outcomes []Outcome, present []gardencorev1beta1.Condition, now time.Time) []Result {
	results := map[gardencorev1beta1.ConditionType]Result{}
	thresholds := map[gardencorev1beta1.ConditionType]time.Duration{}
	for i, check := range checks {
		r, outcome := results[check.ConditionType], outcomes[i]
		r.ConditionType, r.Outcomes, r.Codes = check.ConditionType, append(r.Outcomes, outcome), append(r.Codes, outcome.Codes...)
		switch {
		case !outcome.Ran:
			r.CouldNotRun++
		case outcome.State == Unhealthy:
			r.Unhealthy++
		case outcome.State == Progressing:
			r.Progressing++
			if least, own := thresholds[r.ConditionType], check.ProgressingThreshold; own > 0 && !outcome.Guess && (least == 0 || own < least) {
				thresholds[r.ConditionType] = own
			}
			r.turnsFalseBy(outcome.TurnsUnhealthy)
		default:
			r.Passed++
		}
		results[check.ConditionType] = r
	}

	var sorted []Result
	for _, typ := range slices.Sorted(maps.Keys(results)) {
		r := results[typ]
		slices.Sort(r.Codes)
		r.Codes = slices.Compact(r.Codes)
		r.decide(FindCondition(present, typ), thresholds[typ], now)
		if r.Status == gardencorev1beta1.ConditionFalse {
			r.TurnsFalse = time.Time{}
		}
		r.Message = r.details()
		sorted = append(sorted, r)
	}
	return sorted
}

func (r *Result) decide(present gardencorev1beta1.Condition, threshold time.Duration, now time.Time) {
	switch {
	case r.Unhealthy > 0:
		r.Status, r.Reason = gardencorev1beta1.ConditionFalse, "Unhealthy"
	case slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.State == Unknown }):
		r.Status, r.Reason = gardencorev1beta1.ConditionUnknown, "CouldNotCheck"
	case r.CouldNotRun > 0:
		r.Status, r.Reason = gardencorev1beta1.ConditionUnknown, reasonSuspended
	case r.Progressing == 0:
		r.Status, r.Reason = gardencorev1beta1.ConditionTrue, "Healthy"
	case !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.State == Progressing && !o.Guess }):
		r.Status, r.Reason = gardencorev1beta1.ConditionProgressing, reasonSuspected
	default:
		r.Status, r.Reason = gardencorev1beta1.ConditionProgressing, "Progressing"
		if threshold == 0 {
			return
		}
		since := now
		if present.Status == gardencorev1beta1.ConditionProgressing && !isGuess(present) {
			since = present.LastTransitionTime.Time
		}
		// A caller may have put a prefix of its own before the reason.
		if strings.HasSuffix(present.Reason, reasonTooLong) || now.Sub(since) > threshold {
			r.Status, r.Reason = gardencorev1beta1.ConditionFalse, reasonTooLong
		} else {
			r.turnsFalseBy(since.Add(threshold))
		}
	}
}

func (r *Result) turnsFalseBy(deadline time.Time) {
	if compareDeadlines(deadline, r.TurnsFalse) < 0 {
		r.TurnsFalse = deadline
	}
}

// details lists the messages of the checks that did not pass, the worst first.
func (r *Result) details() string {
	outcomes := slices.Clone(r.Outcomes)
	slices.SortStableFunc(outcomes, func(a, b Outcome) int { return severity[b.State] - severity[a.State] })
	var details []string
	for _, o := range outcomes {
		if passed := o.Ran && (o.State == Healthy || o.State == Suspended); !passed && !slices.Contains(details, o.Message) {
			details = append(details, o.Message)
		}
	}
	switch len(details) {
	case 0:
		return ratio(r.Passed, r.Passed, "check") + " passed"
	case 1:
		return details[0]
	}
	const most = 10
	var numbered []string
	for i, detail := range details[:min(len(details), most)] {
		numbered = append(numbered, fmt.Sprintf("%d) %s", i+1, detail))
	}
	if len(details) > most {
		numbered = append(numbered, fmt.Sprintf("and %d more", len(details)-most))
	}
	return strings.Join(numbered, "; ")
}
