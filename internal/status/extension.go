package status

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/policy"
)

// OfExtension reports the policy's checks on a resource of extensions.gardener.cloud. gardenlet reads Unknown there
// as a failure of the Shoot, so a check that cannot run leaves its condition as it is, or absent.
func OfExtension(ctx context.Context, g *gate.Gate, obj *unstructured.Unstructured, conditions []gardencorev1beta1.Condition) Report {
	var report Report
	present := gate.OwnConditions(conditions)
	checks := policy.Checks(g.Policy.ChecksOf(obj.GetKind(), obj))
	for _, result := range g.Cluster.RunChecks(ctx, health.Subject{Object: obj, Conditions: present}, checks, g.Now) {
		if result.Status != gardencorev1beta1.ConditionUnknown {
			report.addResult(present, result, g.Now)
		} else if has(present, result.ConditionType) {
			report.Conditions = append(report.Conditions, health.FindCondition(present, result.ConditionType))
		}
	}
	return report
}
