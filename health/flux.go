package health

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type fluxObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Suspend bool   `json:"suspend"`
		Type    string `json:"type"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64      `json:"observedGeneration"`
		Conditions         conditions `json:"conditions"`
	} `json:"status"`
}

// A Flux object is unhealthy when it is stalled, or its last attempt has failed. Flux may date Ready anew at each
// attempt, so only waiting for something else gets patience.
func flux(f *fluxObject, now time.Time) Status {
	ready, stalled, reconciling := f.Status.Conditions.get("Ready"), f.Status.Conditions.get("Stalled"), f.Status.Conditions.get("Reconciling")
	// Flux leaves status.observedGeneration behind while it retries a new spec, but not the condition's.
	observed := max(f.Status.ObservedGeneration, ready.ObservedGeneration, stalled.ObservedGeneration)
	switch {
	case f.Spec.Suspend:
		return is(Suspended, "Suspended", "is suspended")
	case observed < f.Generation:
		return notObserved(f.Generation)
	case stalled.isTrue():
		return stalled.means(Unhealthy)
	case ready.isFalse() && (ready.Reason == "DependencyNotReady" || ready.Reason == "Progressing"):
		return ready.means(Unhealthy).afterPatience(now)
	case ready.isFalse():
		return ready.means(Unhealthy)
	case reconciling.isTrue():
		return reconciling.means(Progressing)
	case !ready.absent() && !ready.isTrue():
		return ready.means(Progressing)
	default:
		return ready.decides("Flux")
	}
}

func helmRepository(f *fluxObject, now time.Time) Status {
	if f.Spec.Type == "oci" && len(f.Status.Conditions) == 0 {
		return is(Healthy, "Static", "is an OCI repository, which Flux does not reconcile")
	}
	return flux(f, now)
}
