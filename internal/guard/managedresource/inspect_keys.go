package managedresource

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/podspec"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/status"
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

// missingKeys describes the first few keys for which reference-broken would deny the payload. doubt describes one that a
// controller may fill in.
func missingKeys(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, payload *plan.Payload) (defects []string, doubt string) {
	const most = 10
	if !payload.Complete() {
		return nil, ""
	}
	missing := payload.MissingKeys()
	for _, m := range missing[:min(len(missing), most)] {
		defect := fmt.Sprintf("%s (%s) lacks the key %s, which %s requires",
			describe(mr, m.From.Ref()), m.From.Source, quoteName(m.Key, validation.IsConfigMapKey), describe(mr, m.Workload.Ref()))
		switch isLive, err := hasLiveKey(ctx, env, mr, m); {
		// Before the payload is applied, a live key may be left from the last one.
		case err != nil, isLive && !resourcemanager.IsApplied(mr):
			doubt = cmp.Or(doubt, defect+", unless a controller fills it in")
		case !isLive:
			defects = append(defects, defect)
		}
	}
	return defects, doubt
}

// hasLiveKey reports whether somebody may have added the key to the live object.
func hasLiveKey(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, m managedresources.MissingKey) (bool, error) {
	if m.Immutable {
		return false, nil
	}
	target, err := env.Cluster.Target(ctx, mr)
	if err != nil {
		return false, err
	}
	live, err := target.Get(ctx, m.From.Ref())
	if live == nil {
		return false, err
	}
	keys, _ := podspec.KeysOf(live)
	return !keys.Lacks(m.Key), nil
}
