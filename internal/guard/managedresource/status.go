package managedresource

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/workload"
)

// reportOn computes healthgate's own conditions and the policy's checks. An ignored ManagedResource gets none.
func reportOn(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource) status.Report {
	report, _ := reportAndIdleness(ctx, env, mr)
	return report
}

// reportAndIdleness also tells whether only a watch event can change the report.
func reportAndIdleness(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource) (report status.Report, idle bool) {
	if resourcemanager.Ignores(mr) {
		return status.Report{State: health.Suspended}, true
	}
	present := status.OwnConditions(mr.Status.Conditions)
	found := inspect(ctx, env, mr)

	checks := slices.Concat(workloadChecks(env, mr, found), policy.Checks(env.Policy.ChecksOf(kinds.ManagedResource.Kind, mr)))
	results := env.Cluster.RunChecks(ctx, health.Subject{Object: mr, Conditions: present}, checks, env.Now)
	if len(found.workloads) == 0 {
		report.Add(present, noWorkloads(found), env.Now)
	}
	for _, result := range results {
		report.AddResult(present, result, env.Now)
		report.Recheck = status.Earliest(report.Recheck, nextLookAtPods(present, result, env.Now))
	}
	report.Add(present, configurationValid(found), env.Now)
	if result, ok := customResourcesHealthy(ctx, env, mr, found.customResources); ok {
		report.AddResult(present, result, env.Now)
	}
	report.State = stateOf(mr, found, results)
	return report, isIdle(mr, found, results)
}

// isIdle reports whether the results rest only on objects that workloadWatches cover. Secrets, custom resources and all
// in a shoot are not watched. Nor are pods, which are read for a workload that is progressing or unhealthy.
func isIdle(mr *resourcesv1alpha1.ManagedResource, found inspection, results []health.Result) bool {
	target, _ := resourcemanager.TargetOf(mr)
	return !found.fromSecrets &&
		!slices.ContainsFunc(found.customResources, func(c ownedWorkload) bool { return !isLeftToManager(mr, c.GroupVersionKind) }) &&
		!slices.ContainsFunc(found.workloads, func(w ownedWorkload) bool { return !isWatched(target, w.GroupVersionKind) }) &&
		// A result of another type is that of a check, which may look at anything.
		!slices.ContainsFunc(results, func(r health.Result) bool {
			return r.ConditionType != v1alpha1.ConditionWorkloadsHealthy || r.Status != gardencorev1beta1.ConditionTrue
		})
}

// nextLookAtPods returns when to look again at a rollout, or zero. Pods are not watched, and one that starts to crash
// changes nothing in its workload's status. The longer a rollout takes, the rarer the looks.
func nextLookAtPods(present []gardencorev1beta1.Condition, result health.Result, now time.Time) time.Time {
	const soonest = 3 * time.Second
	if result.ConditionType != v1alpha1.ConditionWorkloadsHealthy || result.Status != gardencorev1beta1.ConditionProgressing {
		return time.Time{}
	}
	since := health.Transition(present, result.Condition(), now).LastTransitionTime.Time
	return now.Add(max(soonest, now.Sub(since)/2))
}

func workloadChecks(env *guard.Env, mr *resourcesv1alpha1.ManagedResource, found inspection) []health.Check {
	return objectChecks(mr, found.workloads, v1alpha1.ConditionWorkloadsHealthy, func(live *unstructured.Unstructured, now time.Time) health.Status {
		return workload.Assess(env.Policy, live, now)
	})
}

func objectChecks(mr *resourcesv1alpha1.ManagedResource, objects []ownedWorkload, typ gardencorev1beta1.ConditionType, assess health.Assessor) []health.Check {
	target, known := resourcemanager.TargetOf(mr)
	checks := make([]health.Check, len(objects))
	for i, w := range objects {
		probe := health.ObjectProbe(w.GroupVersionKind, client.ObjectKey{Namespace: w.Namespace, Name: w.Name}, assess)
		checks[i] = health.Check{
			Name: w.Kind + "/" + w.Name, ConditionType: typ, Target: target,
			Probe: func(ctx context.Context, reader client.Reader) (health.Status, error) {
				if !known {
					return health.Status{}, plan.ErrUnknownTarget
				}
				result, err := probe(ctx, reader)
				// A custom resource's CRD may be in the same payload.
				if w.pending && (result.Reason == "Missing" || meta.IsNoMatchError(err)) {
					return health.Status{State: health.Progressing, Reason: "Missing", Message: fmt.Sprintf("%s %q is yet to be applied", w.Kind, w.Name)}, nil
				}
				return result, err
			},
		}
	}
	return checks
}

func noWorkloads(found inspection) gardencorev1beta1.Condition {
	c := gardencorev1beta1.Condition{Type: v1alpha1.ConditionWorkloadsHealthy, Status: gardencorev1beta1.ConditionTrue, Reason: "NoWorkloads", Message: "there are no workloads"}
	if found.unread != "" {
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionUnknown, "CouldNotCheck", found.unread
	}
	return c
}

func configurationValid(found inspection) gardencorev1beta1.Condition {
	c := gardencorev1beta1.Condition{Type: v1alpha1.ConditionConfigurationValid}
	switch {
	case len(found.defects) > 0:
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionFalse, "Defective", strings.Join(found.defects, "; ")
		c.Codes = []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorConfigurationProblem}
	case found.unread != "":
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionUnknown, "CouldNotCheck", found.unread
	default:
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionTrue, "Valid", "the payload has no known defect"
	}
	return c
}

func stateOf(mr *resourcesv1alpha1.ManagedResource, found inspection, results []health.Result) health.State {
	state := health.Healthy
	for _, result := range results {
		state = health.Worse(state, provenState(result))
		if result.ConditionType == v1alpha1.ConditionWorkloadsHealthy &&
			!slices.ContainsFunc(result.Outcomes, func(o health.Outcome) bool { return o.State != health.Suspended }) {
			state = health.Worse(state, health.Suspended)
		}
	}
	var workloadKinds []string
	for _, w := range found.workloads {
		workloadKinds = append(workloadKinds, w.Kind)
	}
	switch {
	case len(found.defects) > 0:
		return health.Unhealthy
	case state == health.Suspended:
		return state // A hibernated shoot's resource manager is not running, so its conditions are stale.
	case health.ApplyIsFailing(mr), otherObjectIsUnhealthy(mr, workloadKinds):
		return health.Unhealthy
	case !resourcemanager.IsApplied(mr):
		return health.Worse(state, health.Progressing)
	default:
		return state
	}
}

// otherObjectIsUnhealthy takes the resource manager's word for what is no workload, such as a Service or a CRD. Its
// reasons start with the object's kind.
func otherObjectIsUnhealthy(mr *resourcesv1alpha1.ManagedResource, workloadKinds []string) bool {
	reported := health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesHealthy)
	return reported.Status == gardencorev1beta1.ConditionFalse &&
		!slices.ContainsFunc(workloadKinds, func(kind string) bool { return strings.HasPrefix(reported.Reason, kind) })
}
