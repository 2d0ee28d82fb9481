package managedresource

import (
	"context"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// wasInDoubt reports whether ConfigurationValid is False or Unknown, or a workload is unhealthy for want of something.
// A payload with a missing key applies cleanly, so its being applied does not clear it.
func wasInDoubt(mr *resourcesv1alpha1.ManagedResource) bool {
	ours := status.OwnConditions(mr.Status.Conditions)
	valid := health.FindCondition(ours, v1alpha1.ConditionConfigurationValid).Status
	return valid == gardencorev1beta1.ConditionFalse || valid == gardencorev1beta1.ConditionUnknown ||
		strings.Contains(health.FindCondition(ours, v1alpha1.ConditionWorkloadsHealthy).Message, "CreateContainerConfigError")
}

// missingKeys describes the first few keys for which reference-broken would deny the payload.
func missingKeys(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, payload *plan.Payload) (defects []string) {
	const most = 10
	missing := payload.MissingKeys()
	for _, m := range missing[:min(len(missing), most)] {
		if payload.Complete() && !isFilledIn(ctx, env, mr, m) {
			defects = append(defects, fmt.Sprintf("%s (%s) lacks the key %q, which %s requires",
				describe(mr, m.From.Ref()), m.From.Source, text.Shorten(m.Key), describe(mr, m.Workload.Ref())))
		}
	}
	return defects
}

// isFilledIn reports whether somebody has added the key to the live object since the payload was applied.
func isFilledIn(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, m managedresources.MissingKey) bool {
	if !resourcemanager.IsApplied(mr) {
		return false
	}
	target, err := env.Cluster.Target(ctx, mr)
	if err != nil {
		return false
	}
	live, _ := target.Get(ctx, m.From.Ref()) // Without it, the manifest decides.
	if live == nil {
		return false
	}
	keys, _ := podspec.KeysOf(live)
	return !keys.Lacks(m.Key)
}
