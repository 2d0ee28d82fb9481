package remediation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/remediation"
)

// Status tells the policy's reconciler and the metrics what is paused, and what has gone wrong. It is safe for
// concurrent use.
type Status struct {
	cache   client.Reader
	changes chan event.GenericEvent

	mutex sync.Mutex
	// targets are the watched kinds whose objects may be paused.
	targets  []schema.GroupVersionKind
	problems map[problemKey]string
}

type problemKey struct{ subject, cluster string }

// NewStatus takes the manager's cache.
func NewStatus(cache client.Reader) *Status {
	return &Status{cache: cache, changes: make(chan event.GenericEvent, 1), problems: map[problemKey]string{}}
}

// Changes has an event for the policy after the status may have changed. It is for one receiver.
func (s *Status) Changes() <-chan event.GenericEvent { return s.changes }

func (s *Status) notify() {
	select {
	case s.changes <- event.GenericEvent{Object: &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}}:
	default: // An event is waiting already.
	}
}

func (s *Status) addTarget(target schema.GroupVersionKind) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.targets = append(s.targets, target)
}

// Report replaces the problems of a subject with one, or with none if err is nil.
func (s *Status) Report(subject string, err error) {
	s.reportClusters(subject, "", map[string]error{"": err})
}

// reportClusters replaces the problems of one of a subject's clusters, or of all if only is empty. Errors may be nil.
func (s *Status) reportClusters(subject, only string, byCluster map[string]error) {
	defer s.notify()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.problems, func(key problemKey, _ string) bool {
		return key.subject == subject && (only == "" || key.cluster == only)
	})
	for cluster, err := range byCluster {
		if err != nil {
			s.problems[problemKey{subject, cluster}] = subject + ": " + strings.ReplaceAll(err.Error(), "\n", "; ")
		}
	}
}

// Problems returns what could not be read or written, in a stable order.
func (s *Status) Problems() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Compact(slices.Sorted(maps.Values(s.problems)))
}

// Paused returns the objects that carry a pause, oldest first and without Until, and what could not be listed.
func (s *Status) Paused(ctx context.Context) (paused []v1alpha1.PausedObject, problems []string) {
	s.mutex.Lock()
	targets := slices.Clone(s.targets)
	s.mutex.Unlock()

	for _, gvk := range targets {
		objects, err := listMetadata(ctx, s.cache, gvk, "")
		if err != nil {
			problems = append(problems, fmt.Sprintf("listing %s: %v", gvk.GroupKind(), err))
		}
		for i := range objects {
			if record, _ := remediation.RecordOn(&objects[i]); !record.Since.IsZero() {
				paused = append(paused, v1alpha1.PausedObject{
					Kind: gvk.GroupKind().String(), Namespace: objects[i].Namespace, Name: objects[i].Name,
					Upgrade: record.Upgrade, Expired: record.Expired, YieldsTo: record.YieldsTo, Since: record.Since,
				})
			}
		}
	}
	slices.SortFunc(paused, func(a, b v1alpha1.PausedObject) int {
		return cmp.Or(a.Since.Compare(b.Since.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return paused, problems
}

func listMetadata(ctx context.Context, cache client.Reader, gvk schema.GroupVersionKind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	err := cache.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return list.Items, err
}
