package webhooks

import (
	"context"
	"encoding/json"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/remediation"
	"github.com/healthgate/healthgate/internal/roles"
)

// pauseHooks keep the pause on targets that are created, or rewritten by their owner, in mid-upgrade.
func pauseHooks() []hook {
	var hooks []hook
	for _, platform := range remediation.Platforms {
		for _, target := range platform.Targets {
			hooks = append(hooks, hook{
				guarded:    guarded{platform.Group, platform.Versions, target.Kind, target.Resource, roles.Remediation},
				prefix:     platform.Name,
				operations: onCreateOrUpdate,
				mutating:   true,
				wanted:     platform.Enabled,
				handle:     keepPause(platform),
				matches: func(types.NamespacedName) []admissionregistrationv1.MatchCondition {
					record := `%s.metadata.?annotations[?"` + v1alpha1.AnnotationPause + `"]`
					return []admissionregistrationv1.MatchCondition{
						notByReconciler, {Name: "is-new-or-changes-pause", Expression: "oldObject == null || " + anyDiffers(platform.Switch, record)},
					}
				},
			})
		}
	}
	return hooks
}

func keepPause(platform *remediation.Platform) handler {
	return func(ctx context.Context, r review) (admission.Response, error) {
		stored, submitted, err := decode[unstructured.Unstructured](r)
		if err != nil || !platform.Enabled(r.gate.Policy.PolicySpec) {
			return admission.Allowed(""), err
		}
		var readErr error
		wanted, err := contain(ctx, func() *unstructured.Unstructured {
			scopes, err := platform.Scopes(ctx, r.direct, r.Kind.Version, r.Namespace, submitted)
			if err != nil {
				readErr = err
				return nil
			}
			wanted, _ := scopes[0].Plan(ctx, r.gate.Policy.PolicySpec, r.gate.Now).Apply(submitted, stored)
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
