package managedresource

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
)

// whatIfRestarted gives the verdict that restarting a healthy workload would get, in an update that repairs nothing. It
// goes by the conditions that the server has written, and so reads nothing unless one is False.
func whatIfRestarted(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource) gate.Verdict {
	if env.Policy.Mode == v1alpha1.ModeOff || !isJudged(env, mr) || health.ApplyIsFailing(mr) {
		return gate.Verdict{}
	}
	return withOwnersWayOut(ctx, env, mr, gate.Judge(ctx, env.Gate(), subject(mr, true), []gate.Rule[*restart]{
		byConditions(unhealthyRollout, func(typ gardencorev1beta1.ConditionType) bool { return typ == v1alpha1.ConditionWorkloadsHealthy }),
		byConditions(dependencyUnhealthy, func(typ gardencorev1beta1.ConditionType) bool {
			if typ == v1alpha1.ConditionCustomResourcesHealthy {
				return checkTakesCustomCondition(env, mr)
			}
			return typ != v1alpha1.ConditionWorkloadsHealthy && typ != v1alpha1.ConditionConfigurationValid
		}),
	}, &restart{Env: env, mr: mr}))
}

// restart is the update that whatIfRestarted asks about.
type restart struct {
	*guard.Env
	mr        *resourcesv1alpha1.ManagedResource
	workloads parallel.Lazy[survey]
}

// survey is what the workloads that can be read tell.
type survey struct {
	// unhealthy are without their manifests.
	unhealthy []workloadHealth
	// someUnchanged is set if the restart of a healthy one cannot be a rollback.
	someUnchanged bool
}

// Exemption implements gate.Update.
func (r *restart) Exemption(ctx context.Context, of gate.Class) gate.Exemption {
	return exemption(ctx, r.Env, r.mr.Namespace, of, unhealthySince(r.mr, r.survey(ctx).unhealthy, runChecks(ctx, r.Env, r.mr)))
}

func (r *restart) survey(ctx context.Context) survey {
	return r.workloads.Get(func() (found survey) {
		target, err := r.Cluster.Target(ctx, r.mr)
		if err != nil {
			target = plan.Unreachable(err)
		}
		for _, w := range inspect(ctx, r.Env, r.mr).workloads {
			live, err := target.Get(ctx, w.Ref)
			if h := assess(ctx, r.Env, r.mr, live, err); h.State == health.Unhealthy {
				found.unhealthy = append(found.unhealthy, workloadHealth{liveHealth: h})
			} else if h.State == health.Healthy && !mayHaveRolledLately(r.mr, live, r.Now) {
				found.someUnchanged = true
			}
		}
		return found
	})
}

// isMostlyUp reports whether a False condition is only about workloads that are mostly up.
func (r *restart) isMostlyUp(ctx context.Context, typ gardencorev1beta1.ConditionType) bool {
	if typ != v1alpha1.ConditionWorkloadsHealthy {
		return slices.ContainsFunc(runChecks(ctx, r.Env, r.mr), func(result health.Result) bool {
			return result.ConditionType == typ && failsOnlyOnMostlyUp(ctx, r.Env, r.mr, result)
		})
	}
	unhealthy := r.survey(ctx).unhealthy
	return len(unhealthy) > 0 && !slices.ContainsFunc(unhealthy, func(w workloadHealth) bool { return !w.mostlyUp })
}

// byConditions stands in for a rule, with a finding for each of healthgate's conditions that would make it fire.
func byConditions(actual rule, bearsOnRule func(gardencorev1beta1.ConditionType) bool) gate.Rule[*restart] {
	return gate.Rule[*restart]{ID: actual.ID, Default: actual.Default, Class: actual.Class, Check: func(ctx context.Context, r *restart) (findings []gate.Finding) {
		for _, c := range status.OwnConditions(r.mr.Status.Conditions) {
			if !bearsOnRule(c.Type) || !r.PastGrace(status.FalseSince(c)) {
				continue
			}
			finding := gate.Finding{Field: string(c.Type), Message: text.OneLine(c.Message) + "."}
			if r.isMostlyUp(ctx, c.Type) {
				finding.Downgrade(mostlyUp)
			}
			if !r.survey(ctx).someUnchanged {
				finding.Downgrade(historyOf(r.mr, false, r.Now).Gap(r.Now))
			}
			findings = append(findings, finding)
		}
		return findings
	}}
}
