package gate

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// finalCodes are the error codes on which gardenlet stops retrying.
var finalCodes = []gardencorev1beta1.ErrorCode{
	gardencorev1beta1.ErrorConfigurationProblem,
	gardencorev1beta1.ErrorInfraDependencies,
	gardencorev1beta1.ErrorInfraQuotaExceeded,
	gardencorev1beta1.ErrorInfraRateLimitsExceeded,
	gardencorev1beta1.ErrorInfraUnauthenticated,
	gardencorev1beta1.ErrorInfraUnauthorized,
	gardencorev1beta1.ErrorProblematicWebhook,
}

// configuration-error: the Kubernetes minor version rises while the last reconciliation has an error that Gardener
// does not retry. The upgrade would stop at the same place, half done.
func (u *shootUpdate) configurationError(context.Context) []Finding {
	upgrade, rises := u.minorUpgrade()
	if !rises {
		return nil
	}
	var codes []gardencorev1beta1.ErrorCode
	for _, code := range finalCodes {
		if slices.ContainsFunc(u.old.Status.LastErrors, func(e gardencorev1beta1.LastError) bool { return slices.Contains(e.Codes, code) }) {
			codes = append(codes, code)
		}
	}
	if len(codes) == 0 {
		return nil
	}
	return []Finding{{
		Object: u.object(), Field: "spec.kubernetes.version", Codes: codes,
		Message: upgrade + " while status.lastErrors holds an error that Gardener does not retry. Fix that error in an update of its own first.",
	}}
}
