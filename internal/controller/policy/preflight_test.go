package policy

import (
	"cmp"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/roles"
)

func TestThePolicySaysWhoGetsThePreflightResults(t *testing.T) {
	for name, c := range map[string]struct {
		server  controller.Server
		enabled bool
		want    string
	}{
		"a seed":           {controller.Server{SeedName: "one"}, true, "InSeedReport"},
		"one on its own":   {controller.Server{}, true, "NoGarden"},
		"the garden":       {controller.Server{Roles: roles.Set{roles.Garden}}, true, ""},
		"checks that stop": {controller.Server{SeedName: "one"}, false, ""},
	} {
		stored := &v1alpha1.HealthGatePolicy{Spec: v1alpha1.PolicySpec{Preflight: v1alpha1.Preflight{Enabled: c.enabled}}}
		stored.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionPreflightReported, Reason: "Earlier"}}
		(&reconciler{Server: &c.server}).reportPreflight(stored, policy.InForce(stored))
		if got := cmp.Or(meta.FindStatusCondition(stored.Status.Conditions, v1alpha1.ConditionPreflightReported), &metav1.Condition{}); got.Reason != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
