package webhooks

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/rollout"
)

// stampFlaw is why a rollout leaves no record of what it rolled. The validating hook reports it and not the stamp hook,
// which may be called twice for one update, or not at all, and does not know whether the update will be denied.
type stampFlaw string

const (
	// blindStamp says that there was a rollout, but not of what.
	blindStamp stampFlaw = "blind"
	// lostStamp means that the stamp hook did not answer, or found no room among the annotations.
	lostStamp stampFlaw = "lost"
)

const blindStampWarning = "healthgate could not read what this update brings or replaces, so later updates may pass the health rules as its revert."

// flawOfStamp looks at the stamp that the validating hook is shown. It is empty if that is as it should be.
func flawOfStamp(ctx context.Context, review *guard.Review, old, updated client.Object) stampFlaw {
	if hasNewBlindStamp(old, updated) {
		return blindStamp
	}
	if old == nil || hasNewStamp(old, updated) && rollout.StampOn(updated).Generation == old.GetGeneration() {
		return ""
	}
	switch due, _ := isolate(ctx, review.Stamp); {
	case due == nil:
		return "" // Nothing is rolled out, or there is no telling.
	case rollout.IsBlind(*due) && rollout.IsBlind(rollout.StampOn(updated)):
		return blindStamp // Two blind stamps of the same second are equal.
	default:
		return lostStamp
	}
}

func hasNewStamp(old, updated client.Object) bool {
	stamp := updated.GetAnnotations()[v1alpha1.AnnotationRollout]
	return old != nil && stamp != "" && stamp != old.GetAnnotations()[v1alpha1.AnnotationRollout]
}

func hasNewBlindStamp(old, updated client.Object) bool {
	return hasNewStamp(old, updated) && rollout.IsBlind(rollout.StampOn(updated))
}

// reportStamp counts and logs the flaw of an admitted rollout as the modes allow, and says whether to warn the writer.
func (r request) reportStamp(ctx context.Context, obj client.Object, flaw stampFlaw) (warn bool) {
	// If the namespace cannot be read, the policy's mode alone counts.
	labels, _ := r.env.Cluster.NamespaceLabels(ctx, obj.GetNamespace())
	modes := []v1alpha1.Mode{r.env.Policy.Mode, v1alpha1.Mode(labels[v1alpha1.LabelMode])}
	if slices.Contains(modes, v1alpha1.ModeOff) {
		return false
	}
	if !r.isDryRun() {
		metrics.UnrecordedRollouts.WithLabelValues(r.Kind.Kind, string(flaw)).Inc()
		log.FromContext(ctx).Info("Admitting a rollout without a record of what it rolls", "stamp", flaw)
	}
	return flaw == blindStamp && !slices.Contains(modes, v1alpha1.ModeAudit)
}

// withBlindStampWarning extends the first warning if there is one, since a rule has then most likely met the same cause.
func withBlindStampWarning(warnings []string) []string {
	if len(warnings) == 0 {
		return []string{blindStampWarning}
	}
	warnings[0] += " " + blindStampWarning
	return warnings
}
