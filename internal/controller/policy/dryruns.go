package policy

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/roles"
)

// commonKinds make up most of any payload.
var commonKinds = []schema.GroupKind{
	{Kind: "ConfigMap"}, kinds.CronJob, kinds.DaemonSet, kinds.Deployment, kinds.Job, {Kind: "Secret"}, kinds.Service, kinds.StatefulSet,
}

// reportDryRuns says in the policy's status whether the server has the rights for dry runs in its own cluster.
func (r *reconciler) reportDryRuns(ctx context.Context, policy *v1alpha1.HealthGatePolicy) {
	if !r.Roles.Has(roles.Seed) {
		meta.RemoveStatusCondition(&policy.Status.Conditions, v1alpha1.ConditionDryRunsAvailable)
		return
	}
	var skipped []string
	for _, kind := range commonKinds {
		if !r.Cluster.Self.MayDryRun(ctx, kind.WithVersion("v1")) {
			skipped = append(skipped, kind.Kind)
		}
	}
	condition := metav1.Condition{
		Type: v1alpha1.ConditionDryRunsAvailable, ObservedGeneration: policy.Generation, Status: metav1.ConditionTrue, Reason: "Granted",
		Message: "Objects get a dry run if healthgate may create and update their kind, as it may the common ones.",
	}
	if len(skipped) > 0 {
		condition.Status, condition.Reason = metav1.ConditionFalse, "NotGranted"
		condition.Message = fmt.Sprintf("Dry runs are skipped in this cluster for kinds that healthgate may not create and update, such as %s.", strings.Join(skipped, ", "))
	}
	meta.SetStatusCondition(&policy.Status.Conditions, condition)
}
