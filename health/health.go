// Package health tells the state of a Kubernetes object from what the object itself reports, and runs checks that sum
// such states up as Gardener conditions.
package health

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// State sums up an object's health.
type State string

// The states.
const (
	// Healthy objects do what their spec asks.
	Healthy State = "Healthy"
	// Progressing objects are on their way there.
	Progressing State = "Progressing"
	// Suspended objects were told to rest: paused, scaled to zero, hibernated or ignored.
	Suspended State = "Suspended"
	// Unhealthy objects report a fault.
	Unhealthy State = "Unhealthy"
	// Unknown proves nothing either way.
	Unknown State = "Unknown"
)

// Status is a State and its explanation.
type Status struct {
	State State
	// Reason is one CamelCase word for programs.
	Reason string
	// Message is for people. It holds no running clock, so it changes only when the object does.
	Message string
	// Since is when the state began, or zero if the object does not say.
	Since time.Time
	// TurnsUnhealthy is when time alone will make a Progressing object Unhealthy, or zero.
	TurnsUnhealthy time.Time
	// Guess is set if the state rests only on what other kinds mean by such a status. It proves no fault.
	Guess bool
}

// Worse returns the state that needs more attention.
func Worse(a, b State) State {
	if severity[b] > severity[a] {
		return b
	}
	return a
}

var severity = map[State]int{Healthy: 0, Suspended: 1, Progressing: 2, Unknown: 3, Unhealthy: 4}

var assessors = withCustomResources(map[schema.GroupKind]Assessor{
	{Kind: "Node"}:                  typed(node),
	{Kind: "PersistentVolumeClaim"}: typed(persistentVolumeClaim),
	{Kind: "Pod"}:                   typed(pod),
	{Kind: "ReplicationController"}: typed(replicationController),
	{Kind: "Service"}:               typed(service),

	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: typed(customResourceDefinition),
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:             typed(apiService),
	{Group: "apps", Kind: "DaemonSet"}:                                typed(daemonSet),
	{Group: "apps", Kind: "Deployment"}:                               typed(deployment),
	{Group: "apps", Kind: "ReplicaSet"}:                               typed(replicaSet),
	{Group: "apps", Kind: "StatefulSet"}:                              typed(statefulSet),
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:           typed(horizontalPodAutoscaler),
	{Group: "batch", Kind: "CronJob"}:                                 typed(cronJob),
	{Group: "batch", Kind: "Job"}:                                     typed(job),
	{Group: "cert-manager.io", Kind: "Certificate"}:                   timed(certificate),
	{Group: "cert-manager.io", Kind: "ClusterIssuer"}:                 typed(issuer),
	{Group: "cert-manager.io", Kind: "Issuer"}:                        typed(issuer),
	{Group: "core.gardener.cloud", Kind: "Seed"}:                      typed(seed),
	{Group: "core.gardener.cloud", Kind: "Shoot"}:                     typed(Shoot),
	{Group: "networking.k8s.io", Kind: "Ingress"}:                     typed(ingress),
	{Group: "policy", Kind: "PodDisruptionBudget"}:                    typed(podDisruptionBudget),
	{Group: "resources.gardener.cloud", Kind: "ManagedResource"}:      typed(managedResource),
})

// Of returns the object's status at the given time. Kinds that have no built-in assessment are judged by
// convention. An object that does not fit its kind is Unknown.
func Of(obj *unstructured.Unstructured, now time.Time) Status {
	if deleted := obj.GetDeletionTimestamp(); deleted != nil {
		return is(Progressing, "Terminating", "is being deleted").since(deleted.Time)
	}
	if assess, ok := assessors[obj.GroupVersionKind().GroupKind()]; ok {
		return assess(obj, now)
	}
	return byConvention(obj, now)
}

// IsBuiltIn reports whether Of has an assessment of its own for the kind.
func IsBuiltIn(kind schema.GroupKind) bool { return assessors[kind] != nil }

// BuiltInKinds returns the kinds for which IsBuiltIn is true, in no particular order.
func BuiltInKinds() []schema.GroupKind { return slices.Collect(maps.Keys(assessors)) }

func typed[T any](assess func(*T) Status) Assessor {
	return timed(func(obj *T, _ time.Time) Status { return assess(obj) })
}

func timed[T any](assess func(*T, time.Time) Status) Assessor {
	return func(obj *unstructured.Unstructured, now time.Time) Status {
		var converted T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &converted); err != nil {
			return is(Unknown, "Unreadable", "is not a valid %s: %v", obj.GetKind(), err)
		}
		return assess(&converted, now)
	}
}

func is(state State, reason, format string, args ...any) Status {
	return Status{State: state, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (s Status) since(t time.Time) Status {
	s.Since = t
	return s
}

func notObserved(generation int64) Status {
	return is(Progressing, "NotObserved", "its controller has not yet seen generation %d", generation)
}

// ratio words a count such as "0 of 2 replicas".
func ratio[N int | int32](have, want N, noun string) string {
	if want != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d of %d %s", have, want, noun)
}
