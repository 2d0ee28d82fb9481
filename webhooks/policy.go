package webhooks

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
)

var policyHook = hook{
	api:        oneVersion(v1alpha1.GroupVersion.WithKind("HealthGatePolicy"), "healthgatepolicies", ""),
	operations: onCreateOrUpdate, handle: validatePolicy,
}

// validatePolicy refuses new expressions and patterns that do not compile. Old ones do not stand in the way of another
// change, such as the kill switch.
func validatePolicy(_ context.Context, r request) (admission.Response, error) {
	old, updated, err := decode(r, func() *v1alpha1.HealthGatePolicy { return &v1alpha1.HealthGatePolicy{} })
	if err != nil {
		return admission.Response{}, err
	}
	_, errs := policy.Compile(updated.Spec)
	switch {
	case errs == nil:
		return admission.Allowed(""), nil
	case old != nil && equality.Semantic.DeepEqual(old.Spec.Checks, updated.Spec.Checks) && equality.Semantic.DeepEqual(old.Spec.CustomHealth, updated.Spec.CustomHealth):
		return admission.Allowed("").WithWarnings(`the policy does not compile, so only the mode "off" takes effect; see its status`), nil
	default:
		return admission.Denied(errs.ToAggregate().Error()), nil
	}
}
