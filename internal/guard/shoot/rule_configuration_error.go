package shoot

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/internal/gate"
)

// finalCodes are the error codes on which gardenlet stops retrying. It also does on a rate limit, but then
// gardener-controller-manager has it try again.
var finalCodes = []gardencorev1beta1.ErrorCode{
	gardencorev1beta1.ErrorConfigurationProblem,
	gardencorev1beta1.ErrorInfraDependencies,
	gardencorev1beta1.ErrorInfraQuotaExceeded,
	gardencorev1beta1.ErrorInfraUnauthenticated,
	gardencorev1beta1.ErrorInfraUnauthorized,
	gardencorev1beta1.ErrorProblematicWebhook,
}

// The upgrade would stop at the same error, half done.
var configurationError = rule{
	ID: "configuration-error", Default: gate.Deny, Class: gate.Health,
	Description: "The minor version rises while `status.lastErrors` holds a code that Gardener does not retry",
	Check:       checkConfigurationError,
}

func checkConfigurationError(_ context.Context, u *update) []gate.Finding {
	upgrade, rises := minorUpgrade(u)
	if !rises {
		return nil
	}
	var codes []gardencorev1beta1.ErrorCode
	for _, code := range finalCodes {
		if slices.ContainsFunc(u.Old.Status.LastErrors, func(e gardencorev1beta1.LastError) bool { return slices.Contains(e.Codes, code) }) {
			codes = append(codes, code)
		}
	}
	if len(codes) == 0 {
		return nil
	}
	return []gate.Finding{{
		Object: key(u.New), Field: "spec.kubernetes.version", Codes: codes,
		Message: upgrade + " while status.lastErrors holds an error that Gardener does not retry. Fix that error in an update of its own first.",
	}}
}
