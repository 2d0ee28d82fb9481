package shoot

import (
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/releases"
)

func TestUpgradeAllowedGoesByThePatchVersionThatGardenerWouldPick(t *testing.T) {
	id := v1alpha1.ReleaseID{Provider: "demo", Kubernetes: "1.35.2"}
	bad, full := guardtest.BadRelease(id), []v1alpha1.ReleaseRecord{releases.Find(nil, id)}
	full[0].Rollouts = []v1alpha1.ReleaseRollout{{Object: "other/b", Outcome: v1alpha1.OutcomePending}}
	for name, c := range map[string]struct {
		records []v1alpha1.ReleaseRecord
		// others are offered beside 1.35.2, and picked is what an upgrade to "1.35" gets.
		others, picked string
		allowed        bool
	}{
		"the only one is Bad":     {bad, "", "1.35.2", false},
		"the latest is Bad":       {bad, "{version: 1.35.1}", "1.35.2", false},
		"there is a fixed one":    {bad, "{version: 1.35.10}", "1.35.10", true},
		"the fix is a preview":    {bad, "{version: 1.35.3, classification: preview}", "1.35.2", false},
		"the fix is yet to come":  {bad, "{version: 1.35.3, lifecycle: [{classification: supported, startTime: '2027-01-01T00:00:00Z'}]}", "1.35.2", false},
		"maxUnproven is used up":  {full, "", "1.35.2", false},
		"another minor is Bad":    {guardtest.BadRelease(v1alpha1.ReleaseID{Provider: "demo", Kubernetes: "1.3.5"}), "", "1.35.2", true},
		"another provider has it": {guardtest.BadRelease(v1alpha1.ReleaseID{Provider: "other", Kubernetes: "1.35.2"}), "", "1.35.2", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := guardtest.World{TB: t, Live: []string{
				guardtest.Object("core.gardener.cloud/v1beta1 CloudProfile", "demo", "spec: {kubernetes: {versions: [{version: 1.34.1}, {version: 1.35.2}, "+c.others+"]}}"),
			}}
			w.Policy.Releases.MaxUnproven = 1
			env, shoot := w.Env(), &gardencorev1beta1.Shoot{}
			env.Policy.Records = c.records
			shoot.Spec.CloudProfile, shoot.Spec.Provider.Type, shoot.Spec.Kubernetes.Version = &gardencorev1beta1.CloudProfileReference{Name: "demo"}, "demo", "1.34.1"
			upgraded := shoot.DeepCopy()
			upgraded.Spec.Kubernetes.Version = c.picked

			constraint, verdict := reportOn(t.Context(), env, shoot).Conditions[0], Kind.Review(env, shoot, upgraded).Judge(t.Context())
			if (constraint.Status == gardencorev1beta1.ConditionTrue) != c.allowed || verdict.Allowed() != c.allowed || !c.allowed && !strings.Contains(constraint.Message, c.picked) {
				t.Errorf("the constraint is %s (%s), and the webhook says %q", constraint.Status, constraint.Message, verdict.Denial())
			}
		})
	}
}
