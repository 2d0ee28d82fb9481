package cause

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// mostEvents is how many are read for one subject.
const mostEvents = 500

var errTooManyEvents = fmt.Errorf("there are more than %d, so a later one may be missing", mostEvents)

// Event is the latest warning about an object or its pod, or for lack of one the latest Event of any type.
type Event struct {
	// Object is Kind/name.
	Object  string    `json:"object"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Count   int32     `json:"count"`
	At      time.Time `json:"at"`
}

// subject is what an Event may be about.
type subject struct {
	kind, name string
	// hashed is set if the name goes on with a dash and a hash.
	hashed bool
	// created keeps out the Events of an earlier object of that name.
	created time.Time
}

func (s subject) has(e *corev1.Event) bool {
	named := e.InvolvedObject.Name == s.name
	if s.hashed {
		hash, found := strings.CutPrefix(e.InvolvedObject.Name, s.name+"-")
		named = found && !strings.Contains(hash, "-")
	}
	return named && e.InvolvedObject.Kind == s.kind && !lastSeen(e).Before(s.created)
}

// subjectsOf returns where to look, the most telling first.
func subjectsOf(live *unstructured.Unstructured, pod *Pod) []subject {
	own := subject{kind: live.GetKind(), name: live.GetName(), created: live.GetCreationTimestamp().Time}
	switch {
	case pod != nil:
		return []subject{{kind: kinds.Pod.Kind, name: pod.Name, created: pod.created}, own}
	case live.GroupVersionKind().GroupKind() == kinds.Deployment:
		// A pod that is refused is reported on the ReplicaSet.
		return []subject{{kind: kinds.ReplicaSet.Kind, name: own.name, hashed: true, created: own.created}, own}
	default:
		return []subject{own}
	}
}

// latestEvent returns that of the first subject that has any. With errTooManyEvents it returns one too.
func latestEvent(ctx context.Context, target client.Reader, namespace string, subjects []subject) (*Event, error) {
	for _, s := range subjects {
		// The Events of a cluster-scoped object are in the default namespace.
		events, err := eventsOn(ctx, target, cmp.Or(namespace, metav1.NamespaceDefault), s)
		if len(events) == 0 {
			if err != nil {
				return nil, err
			}
			continue
		}
		rank := map[string]int{corev1.EventTypeWarning: 1}
		return new(slices.MaxFunc(events, func(a, b Event) int { return cmp.Or(cmp.Compare(rank[a.Type], rank[b.Type]), a.At.Compare(b.At)) })), err
	}
	return nil, nil
}

func eventsOn(ctx context.Context, target client.Reader, namespace string, s subject) (events []Event, _ error) {
	fields := client.MatchingFields{"involvedObject.kind": s.kind}
	if !s.hashed {
		fields["involvedObject.name"] = s.name
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("EventList"))
	if err := target.List(ctx, list, client.InNamespace(namespace), fields, client.Limit(mostEvents)); err != nil {
		return nil, err
	}
	for i := range list.Items {
		var e corev1.Event
		if err := kinds.Unmarshal(&list.Items[i], &e); err != nil {
			return nil, err
		}
		// healthgate's own Events tell of a fault's effects.
		if !s.has(&e) || e.ReportingController == "healthgate" {
			continue
		}
		count := max(e.Count, 1)
		if e.Series != nil {
			count = max(count, e.Series.Count)
		}
		events = append(events, Event{
			Object: s.kind + "/" + e.InvolvedObject.Name, Type: e.Type, Reason: e.Reason, Message: text.Truncate(e.Message, longestMessage), Count: count, At: lastSeen(&e).UTC(),
		})
	}
	if list.GetContinue() != "" {
		return events, errTooManyEvents
	}
	return events, nil
}

// lastSeen allows for both Event APIs, which date an Event in different fields.
func lastSeen(e *corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	for _, at := range []time.Time{e.LastTimestamp.Time, e.EventTime.Time} {
		if !at.IsZero() {
			return at
		}
	}
	return e.CreationTimestamp.Time
}
