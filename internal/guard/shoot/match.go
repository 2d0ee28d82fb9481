package shoot

import (
	"fmt"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/match"
)

// matchRollout compares pools by position, which is linear in their number. Adding or reordering pools matches too.
// Of a maximum it compares only whether it is 0, which drains the pool, so that other scaling stays in the API server.
var matchRollout = match.Any(
	match.AnyDiffers("%s.spec.kubernetes.?version", "%s.spec.kubernetes.?kubelet", "%s.spec.?systemComponents.?nodeLocalDNS.?enabled",
		"%s.spec.kubernetes.?kubeProxy.?enabled", "%s.spec.kubernetes.?kubeProxy.?mode",
		"%s.spec.provider.?workers.orValue([]).map(pool, [pool.?name, pool.?machine, pool.?volume, pool.?cri, pool.?kubernetes, pool.?providerConfig, pool.?dataVolumes])",
		"%s.spec.provider.?workers.orValue([]).map(pool, pool.?maximum.orValue(0) == 0)"),
	fmt.Sprintf(`%s && %s.orValue("").matches(%q)`, match.AnyDiffers(operation), fmt.Sprintf(operation, "object"), strings.Join(rollingOperations, "|")),
)

var operation = match.Annotation(v1beta1constants.GardenerOperation)

// matchStatus includes an edit of the stamp, because a Shoot's status subresource takes annotations too.
var matchStatus = []match.Condition{match.NotBeingDeleted, match.NotByReconciler, {
	Name: "health-changes",
	Expression: match.Any(
		match.StampEdited,
		match.AnyDiffers(match.ConditionStates("conditions"), match.ConditionStates("constraints"),
			"%s.?status.?lastErrors.orValue([]).filter(e, has(e.codes)).map(e, e.codes)"),
		match.Lacks("constraints", v1alpha1.ConstraintUpgradeAllowed),
	),
}}
