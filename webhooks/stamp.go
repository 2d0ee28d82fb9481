package webhooks

import (
	"context"
	"encoding/json"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/status"
)

func stamp[T any, P object[T]](record func(*gate.Gate, context.Context, *T, *T) *v1alpha1.Rollout) handler {
	return func(ctx context.Context, r review) (admission.Response, error) {
		old, updated, err := decode[T](r)
		if err != nil {
			return admission.Response{}, err
		}
		rollout, err := contain(ctx, func() *v1alpha1.Rollout { return record(r.gate, ctx, old, updated) })
		if err != nil {
			log.FromContext(ctx).Error(err, "Recording the rollout as unknown")
			rollout = r.gate.BlindStamp()
		}
		switch {
		case rollout != nil:
		case old == nil, r.gate.Policy.Mode == v1alpha1.ModeOff:
			return admission.Allowed(""), nil
		default:
			// The stamp is evidence about other tenants' releases too, so nobody else may edit it.
			stored := P(old).GetAnnotations()[v1alpha1.AnnotationRollout]
			return admission.Patched("", status.PatchAnnotations(P(updated).GetAnnotations(), map[string]string{v1alpha1.AnnotationRollout: stored})...), nil
		}
		encoded, err := json.Marshal(rollout)
		if err != nil {
			return admission.Response{}, err
		}
		return admission.Patched("", status.PatchAnnotations(P(updated).GetAnnotations(), map[string]string{
			v1alpha1.AnnotationRollout: string(encoded),
			v1alpha1.AnnotationHealth:  status.Annotation(health.Worse(health.State(rollout.Before), health.Progressing)),
		})...), nil
	}
}
