package health

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// byConvention judges a kind whose API is not known. What kstatus defines (observedGeneration, Stalled and Reconciling)
// is the controller's own word. All else is a Guess.
func byConvention(obj *unstructured.Unstructured, now time.Time) Status {
	status := looseStatusOf(obj)
	stalled, ready := status.conditions.get("Stalled"), status.conditions.get("Ready")
	if stalled.isTrue() && !status.isBehind(stalled) {
		s := stalled.means(Unhealthy)
		s.Reason = "Failed"
		return s
	}
	if guess, found := status.guess(now); found {
		if rests(obj) {
			return is(Suspended, "Suspended", "is suspended, paused or scaled to zero")
		}
		guess.Guess = true
		return guess
	}

	switch result, err := kstatus.Compute(obj); {
	case err != nil && (ready.isTrue() || status.conditions.get("Available").isTrue()) && !status.isBehind(ready):
		return is(Healthy, "Current", "reports no fault")
	case err != nil:
		return is(Unknown, "Unreadable", "its status cannot be read: %v", err)
	case status.isBehind(ready), result.Status == kstatus.FailedStatus:
		return notObserved(obj.GetGeneration())
	case result.Status == kstatus.CurrentStatus:
		return is(Healthy, "Current", "%s", result.Message)
	case result.Message == "":
		return is(Progressing, "InProgress", "is being reconciled")
	default:
		return is(Progressing, "InProgress", "is being reconciled: %s", result.Message)
	}
}

// looseStatus is what could be made of a status of any shape.
type looseStatus struct {
	conditions conditions
	// informative lists the types of the conditions whose severity says that they are no fault.
	informative []string
	// phase and state are empty unless they are text.
	phase, state string
	generation   int64
	// unobserved is set if status.observedGeneration is behind.
	unobserved bool
}

// looseStatusOf reads field by field, so that one of another type does not hide the rest.
func looseStatusOf(obj *unstructured.Unstructured) looseStatus {
	content, _ := obj.Object["status"].(map[string]any)
	s := looseStatus{phase: textOf(content["phase"]), state: textOf(content["state"]), generation: obj.GetGeneration()}
	if observed, err := strconv.ParseInt(textOf(content["observedGeneration"]), 10, 64); err == nil {
		s.unobserved = observed < s.generation
	}
	list, _ := content["conditions"].([]any)
	for _, entry := range list {
		fields, _ := entry.(map[string]any)
		c := condition{Type: textOf(fields["type"]), Reason: textOf(fields["reason"]), Message: textOf(fields["message"])}
		switch strings.ToLower(textOf(fields["status"])) {
		case "true":
			c.Status = "True"
		case "false":
			c.Status = "False"
		}
		c.ObservedGeneration, _ = strconv.ParseInt(textOf(fields["observedGeneration"]), 10, 64)
		// The status has not changed since the last update either, so that time never overstates a fault's age.
		for _, field := range []string{"lastUpdateTime", "lastTransitionTime"} {
			// The Unix epoch is a CRD's default for a condition that no controller has written.
			if since, err := time.Parse(time.RFC3339, textOf(fields[field])); err == nil && since.Unix() > 0 {
				c.LastTransitionTime.Time = since
			}
		}
		if fields["severity"] == severityInfo {
			s.informative = append(s.informative, c.Type)
		}
		s.conditions = append(s.conditions, c)
	}
	return s
}

func textOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case bool:
		return strconv.FormatBool(value)
	case int64:
		return strconv.FormatInt(value, 10)
	default:
		return ""
	}
}

// isBehind reports whether a condition is about an earlier spec. Its own generation counts first, because many
// controllers raise status.observedGeneration only when they succeed.
func (s looseStatus) isBehind(c condition) bool {
	if c.ObservedGeneration != 0 {
		return c.olderThan(s.generation)
	}
	return s.unobserved
}

func (s looseStatus) guess(now time.Time) (_ Status, found bool) {
	var faults []Status
	for _, c := range s.conditions {
		isFault := (c.Type == "Ready" || c.Type == "Available") && c.isFalse() || c.Type == "Degraded" && c.isTrue()
		if isFault && !s.isBehind(c) && !slices.Contains(s.informative, c.Type) {
			faults = append(faults, c.means(Unhealthy).afterPatience(now))
		}
	}
	for _, field := range [][2]string{{"phase", s.phase}, {"state", s.state}} {
		if word := failureIn(field[1]); word != "" && !s.unobserved {
			faults = append(faults, is(Unhealthy, "Failed", "its %s says %q", field[0], word))
		}
	}
	if len(faults) == 0 {
		return Status{}, false
	}
	return worstOf(faults...), true
}

var (
	wordPattern  = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)
	failureWords = []string{"failed", "failure", "error", "errored"}
	negations    = []string{"no", "not", "without", "free", "0"}
)

// failureIn returns the word by which a phase such as "CreateFailed" or "UPDATE_ERROR" reports a failure, if any.
func failureIn(phase string) (found string) {
	for _, word := range wordPattern.FindAllString(phase, -1) {
		if word = strings.ToLower(word); slices.Contains(negations, word) && (found == "" || word == "free") {
			return ""
		} else if slices.Contains(failureWords, word) {
			found = word
		}
	}
	return found
}

// rests reports whether the spec tells the object not to run, which leaves many kinds not Ready.
func rests(obj *unstructured.Unstructured) bool {
	spec, _ := obj.Object["spec"].(map[string]any)
	return spec["suspend"] == true || spec["suspended"] == true || spec["paused"] == true || spec["replicas"] == int64(0)
}
