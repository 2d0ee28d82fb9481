package webhooks

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/status"
)

// injectHook adds healthgate's conditions to another writer's status, in the same write.
func injectHook(kind *guard.Kind) hook {
	return hook{
		api: oneVersion(kind.GVK, kind.Resource, kind.Role), subresource: "status", operations: onUpdate, mutating: true,
		matches: func(Registration) []match.Condition { return kind.MatchStatus },
		handle:  func(ctx context.Context, r request) (admission.Response, error) { return inject(ctx, r, kind) },
	}
}

func inject(ctx context.Context, r request, kind *guard.Kind) (admission.Response, error) {
	stored, submitted, err := decode(r, kind.New)
	if err != nil || stored == nil || r.env.Policy.Mode == v1alpha1.ModeOff || stored.GetDeletionTimestamp() != nil {
		return admission.Allowed(""), err
	}
	// The Go type does not show whether the request has a status, and a patch below a missing one would not apply.
	var shape struct {
		Status *struct{} `json:"status"`
	}
	if err := unmarshal(r.Object.Raw, &shape); err != nil {
		return admission.Response{}, err
	}
	patch, err := isolate(ctx, func(ctx context.Context) status.Patch {
		return kind.InjectStatus(ctx, r.env, stored, submitted, shape.Status != nil)
	})
	return admission.Patched("", patch...), err
}
