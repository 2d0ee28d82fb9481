package webhooks

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/internal/gate"
)

// object is a pointer to an API type.
type object[T any] interface {
	*T
	client.Object
}

func validate[T any, P object[T]](judge func(*gate.Gate, context.Context, *T, *T) gate.Verdict) handler {
	return func(ctx context.Context, r review) (admission.Response, error) {
		old, updated, err := decode[T](r)
		if err != nil {
			return admission.Response{}, err
		}
		verdict, err := contain(ctx, func() gate.Verdict { return judge(r.gate, ctx, old, updated) })
		if err != nil {
			return admission.Response{}, err
		}
		r.report(ctx, P(updated), verdict)

		response := admission.Allowed("")
		if !verdict.Allowed() {
			response = admission.Denied(verdict.Denial())
		}
		response.AuditAnnotations = auditAnnotations(verdict)
		return response.WithWarnings(verdict.Lines(gate.Warn)...), nil
	}
}
