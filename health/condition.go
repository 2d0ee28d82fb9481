package health

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// condition is what the condition types of all kinds have in common. The zero value is an absent condition.
type condition metav1.Condition

type conditions []condition

// conditioned reads any kind whose state is in its conditions alone.
type conditioned struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

func newCondition[T, S ~string](typ T, status S, reason, message string, since metav1.Time) condition {
	return condition{
		Type: string(typ), Status: metav1.ConditionStatus(status),
		Reason: reason, Message: message, LastTransitionTime: since,
	}
}

func conditionsOf[C any](list []C, convert func(C) condition) conditions {
	converted := make(conditions, len(list))
	for i, c := range list {
		converted[i] = convert(c)
	}
	return converted
}

func (list conditions) get(typ string) condition {
	for _, c := range list {
		if c.Type == typ {
			return c
		}
	}
	return condition{}
}

func (c condition) isTrue() bool  { return c.Status == metav1.ConditionTrue }
func (c condition) isFalse() bool { return c.Status == metav1.ConditionFalse }
func (c condition) absent() bool  { return c.Type == "" }

// means returns a Status in the given state, with the condition's reason, message and transition time.
func (c condition) means(state State) Status {
	message := fmt.Sprintf("%s is %s", c.Type, c.Status)
	if detail := cmp.Or(c.Message, c.Reason); detail != "" {
		message += ": " + detail
	}
	return c.dates(Status{State: state, Reason: cmp.Or(c.Reason, c.Type), Message: message})
}

func (c condition) dates(s Status) Status { return s.since(c.LastTransitionTime.Time) }

// decides maps a condition that should be True to a state.
func (c condition) decides(waitingFor string) Status {
	switch {
	case c.absent():
		return is(Progressing, "Pending", "waiting for %s", waitingFor)
	case c.isTrue():
		return c.means(Healthy)
	case c.isFalse():
		return c.means(Unhealthy)
	default:
		return c.means(Unknown)
	}
}
