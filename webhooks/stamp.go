package webhooks

import (
	"context"
	"encoding/json"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/status"
)

// stampHook records a rollout on its object, and judges it by what it has read for that. If no rule has a finding, the
// stamp says so, and the update needs no second review. A later webhook may change what was judged, so it is reinvoked.
func stampHook(kind *guard.Kind) hook {
	return hook{
		api: oneVersion(kind.GVK, kind.Resource, kind.Role), operations: onUpdate, mutating: true, reinvoked: true,
		matches: func(r Registration) []match.Condition {
			return orOverrideEdited(append(kind.MatchObjects(r.Own), match.Condition{Name: "starts-rollout", Expression: match.Any(editsRecords(kind), kind.MatchRollout)}))
		},
		handle: func(ctx context.Context, r request) (admission.Response, error) { return stamp(ctx, r, kind) },
	}
}

func stamp(ctx context.Context, r request, kind *guard.Kind) (admission.Response, error) {
	old, updated, err := decode(r, kind.New)
	if err != nil || old == nil || r.env.Policy.Mode == v1alpha1.ModeOff {
		return admission.Allowed(""), err
	}
	setter := recordSetter(r.env, old, updated)
	review := kind.Review(r.env, old, updated)
	mayPass := r.mayPass(old, updated)
	record, revised, err := recordsOf(ctx, review, mayPass)
	switch {
	case err != nil:
		log.FromContext(ctx).Error(err, "Recording the rollout as unknown")
		record = rollout.BlindStamp(r.env.Now)
	case record == nil:
		// The stamp is evidence about other tenants' releases too, so undo any edit of it.
		stored := map[string]string{v1alpha1.AnnotationRollout: old.GetAnnotations()[v1alpha1.AnnotationRollout]}
		patch, _ := patchStamp(old, updated, r.withHistory(stored, kind, old, updated, revised))
		return admission.Patched("", append(setter, patch...)...), nil
	case rollout.IsBlind(*record):
		// The validating hook reports it, once it is known that the update is valid and allowed.
	case mayPass:
		// After an error the validating webhook is called, and reports it if it meets the same.
		if clean, _ := isolate(ctx, review.IsClean); clean {
			record.Passed = old.GetResourceVersion()
		}
	}
	// A dry run's stamp tells of a rollout that never was. The stored object is named, since the submitted one may lack a UID.
	if !r.isDryRun() {
		record.Signature = r.env.Signer.Signature(old, *record)
	}

	encoded, err := json.Marshal(record)
	if err != nil {
		return admission.Response{}, err
	}
	patch, fits := patchStamp(old, updated, r.withHistory(map[string]string{
		v1alpha1.AnnotationRollout: string(encoded),
		v1alpha1.AnnotationHealth:  status.Annotation(health.Worse(health.State(record.Before), health.Progressing)),
	}, kind, old, updated, revised))
	// If the update had passed before this call, this is a reinvocation, and the first call has counted it.
	if record.Passed != "" && fits && !rollout.HasPassed(old, updated) {
		r.report(ctx, updated, gate.Verdict{Gaps: review.Gaps(ctx)})
	}
	return admission.Patched("", append(setter, patch...)...), nil
}

// mayPass reports whether the request may skip the validating hook if it is clean.
func (r request) mayPass(old, updated client.Object) bool {
	// The API server has yet to notice a conflict. It will refuse the request, or try again with a newer object.
	conflicts := updated.GetResourceVersion() != "" && updated.GetResourceVersion() != old.GetResourceVersion()
	// Failing closed, nothing may. And a dry run's stamp goes back to the client, who could submit it with another spec.
	return !r.failClosed && !r.isDryRun() && !conflicts
}

// patchStamp sets the annotations if there is room for them. If not, it removes a stamp that the writer has put there,
// which could make the API server skip the validating webhook, or be a signed one from an earlier rollout.
func patchStamp(old, updated client.Object, wanted map[string]string) (_ status.Patch, fits bool) {
	present := updated.GetAnnotations()
	if fits = status.AnnotationsFit(present, wanted); !fits && hasNewStamp(old, updated) {
		wanted = map[string]string{v1alpha1.AnnotationRollout: ""}
	}
	return status.PatchAnnotations(present, wanted), fits
}
