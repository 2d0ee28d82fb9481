package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/managedresources"
)

// This file answers what the gate would say to an update that nobody has made yet.

// JudgeUpgrade gives the verdict on raising the Shoot's Kubernetes version to the next minor. Its messages hold no
// running clock.
func (g *Gate) JudgeUpgrade(ctx context.Context, shoot *gardencorev1beta1.Shoot) Verdict {
	version, err := semver.NewVersion(shoot.Spec.Kubernetes.Version)
	if err != nil {
		return Verdict{}
	}
	upgraded, clockless := *shoot, *g
	upgraded.Spec.Kubernetes.Version, clockless.clockless = fmt.Sprintf("%d.%d", version.Major(), version.Minor()+1), true
	return clockless.JudgeShoot(ctx, shoot, &upgraded)
}

// NextChange returns when time alone may next change the verdict on a Shoot, or zero.
func (g *Gate) NextChange(shoot *gardencorev1beta1.Shoot) time.Time {
	until, _ := time.Parse(time.RFC3339, shoot.Annotations[v1alpha1.AnnotationOverrideUntil]) // Without one it is zero.
	times := []time.Time{until}
	for _, c := range shoot.Status.Conditions {
		if c.Status == gardencorev1beta1.ConditionFalse {
			times = append(times, c.LastTransitionTime.Add(g.Policy.GracePeriod.Duration))
		}
	}
	return earliest(slices.DeleteFunc(times, func(t time.Time) bool { return t.Before(g.Now) }))
}

// JudgeRestart gives the verdict on restarting a healthy workload of the ManagedResource with no repair. It goes by
// the conditions that the server has written, and so reads nothing unless one is False.
func (g *Gate) JudgeRestart(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) Verdict {
	if !g.startsRollout(nil, mr) || health.ApplyIsFailing(mr) {
		return Verdict{}
	}
	heldBy := func(wanted func(gardencorev1beta1.ConditionType) bool) func(*payloadUpdate, context.Context) []Finding {
		return func(*payloadUpdate, context.Context) (findings []Finding) {
			for _, c := range OwnConditions(mr.Status.Conditions) {
				if wanted(c.Type) && c.Status == gardencorev1beta1.ConditionFalse && g.pastGrace(c.LastTransitionTime.Time) {
					findings = append(findings, Finding{Field: string(c.Type), Message: OneLine(c.Message) + "."})
				}
			}
			return findings
		}
	}
	rules := []rule[*payloadUpdate]{
		{v1alpha1.RuleUnhealthyRollout, healthRule, heldBy(func(typ gardencorev1beta1.ConditionType) bool {
			return typ == v1alpha1.ConditionWorkloadsHealthy
		})},
		{v1alpha1.RuleDependencyUnhealthy, healthRule, heldBy(func(typ gardencorev1beta1.ConditionType) bool {
			return typ != v1alpha1.ConditionWorkloadsHealthy && typ != v1alpha1.ConditionConfigurationValid
		})},
	}
	return judge(ctx, g, subject{ObjectMeta: &mr.ObjectMeta, resource: "mr", exists: true}, rules, func(context.Context) *payloadUpdate {
		return &payloadUpdate{Gate: g, old: mr, mr: mr, before: payload{Payload: &managedresources.Payload{}}}
	})
}
