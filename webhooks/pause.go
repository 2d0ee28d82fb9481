package webhooks

import (
	"context"
	"encoding/json"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/remediation"
	"github.com/healthgate/healthgate/internal/roles"
)

// pauseHooks keep the pause on targets that are created, or rewritten by their owner, in mid-upgrade.
func pauseHooks() []hook {
	var hooks []hook
	for _, platform := range remediation.Platforms {
		for _, target := range platform.Targets {
			hooks = append(hooks, hook{
				api:        api{platform.Group, platform.Versions, target.Kind, target.Resource, roles.Remediation},
				prefix:     platform.Name,
				operations: onCreateOrUpdate,
				mutating:   true,
				wanted:     platform.Enabled,
				handle:     keepPause(platform),
				matches: func(Registration) []match.Condition {
					return []match.Condition{match.NotByReconciler, {
						Name:       "is-new-or-changes-pause",
						Expression: match.Any("oldObject == null", match.AnyDiffers(platform.Switch, match.Annotation(v1alpha1.AnnotationPause))),
					}}
				},
			})
		}
	}
	return hooks
}

func keepPause(platform *remediation.Platform) handler {
	return func(ctx context.Context, r request) (admission.Response, error) {
		stored, submitted, err := decode(r, func() *unstructured.Unstructured { return &unstructured.Unstructured{} })
		if err != nil || !platform.Enabled(r.env.Policy.PolicySpec) {
			return admission.Allowed(""), err
		}
		var readErr error
		wanted, err := isolate(ctx, func(ctx context.Context) *unstructured.Unstructured {
			scopes, err := platform.Scopes(ctx, r.Direct, r.Kind.Version, r.Namespace, submitted)
			if err != nil {
				readErr = err
				return nil
			}
			wanted, _ := scopes[0].Plan(ctx, r.env.Policy.PolicySpec, r.env.Now).Apply(submitted, stored)
			return wanted
		})
		if err != nil {
			return admission.Response{}, err
		}
		if wanted == nil {
			return admission.Response{}, readErr
		}
		encoded, err := json.Marshal(wanted)
		if err != nil || apivalidation.ValidateAnnotationsSize(wanted.GetAnnotations()) != nil {
			return admission.Allowed(""), err
		}
		return admission.PatchResponseFromRaw(r.Object.Raw, encoded), nil
	}
}
