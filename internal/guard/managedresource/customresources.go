package managedresource

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/internal/workload"
)

// maxCustomResources is the most that are read for one ManagedResource. None is watched, so each costs a request in
// every sync period.
const maxCustomResources = 32

// customResourcesHealthy sums up the custom resources that are no workloads. ok is false if none of them has a status.
// The result is a condition of its own, so that nothing that goes by WorkloadsHealthy or its date can come to hold a
// rollout for it.
func customResourcesHealthy(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, objects []ownedWorkload) (result health.Result, ok bool) {
	if len(objects) == 0 || checkTakesCustomCondition(env, mr) {
		return result, false
	}
	// A kind whose conversion webhook hangs must leave a status write the time to get the other conditions.
	budget := 5 * time.Second
	if deadline, has := ctx.Deadline(); has {
		budget = min(budget, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()

	picked := pickCustomResources(ctx, env, mr, objects)
	result = health.Result{ConditionType: v1alpha1.ConditionCustomResourcesHealthy, Status: gardencorev1beta1.ConditionTrue, Reason: "Healthy"}
	if len(picked.toRead) > 0 {
		checks := objectChecks(mr, picked.toRead, result.ConditionType, func(live *unstructured.Unstructured, now time.Time) health.Status {
			return withoutForeignText(workload.Assess(env.Policy, live, now))
		})
		for i := range checks {
			checks[i].Probe = unlessForbidden(checks[i].Probe)
		}
		result = env.Cluster.RunChecks(ctx, health.Subject{Object: mr}, checks, env.Now)[0]
		for i, outcome := range result.Outcomes {
			if outcome.Status == forbidden {
				picked.forbidden = append(picked.forbidden, text.Word(picked.toRead[i].GroupKind().String()))
			}
		}
	}

	gaps := picked.gaps()
	if result.Status == gardencorev1beta1.ConditionTrue {
		// A count would change with what is left to the resource manager.
		result.Message = "no fault is known"
		if len(gaps) > 0 {
			result.Reason = "PartlyChecked"
		}
	}
	result.Message = strings.Join(append([]string{result.Message}, gaps...), "; ")
	return result, len(picked.toRead) > 0 || len(gaps) > 0 || picked.leftToManager
}

// checkTakesCustomCondition reports whether a check of the policy has the type CustomResourcesHealthy. The type is not
// reserved, so the condition is then that check's, like any other.
func checkTakesCustomCondition(env *guard.Env, mr *resourcesv1alpha1.ManagedResource) bool {
	return slices.ContainsFunc(env.Policy.ChecksOf(kinds.ManagedResource.Kind, mr), func(check policy.Attached) bool {
		return check.ConditionType == v1alpha1.ConditionCustomResourcesHealthy
	})
}

// customResources says what becomes of a ManagedResource's custom resources.
type customResources struct {
	toRead []ownedWorkload
	// forbidden names the kinds that may not be read.
	forbidden []string
	// leftToManager is set if the resource manager has found some healthy, and capped if there are too many.
	leftToManager, capped bool
}

func pickCustomResources(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource, objects []ownedWorkload) (picked customResources) {
	target, err := env.Cluster.Target(ctx, mr)
	if err != nil {
		target = plan.Unreachable(err)
	}
	access := map[schema.GroupVersionKind]plan.StatusAccess{}
	// Under the cap, the kinds with an assessment of their own come first.
	for _, assessed := range []bool{true, false} {
		for _, obj := range objects {
			if health.IsBuiltIn(obj.GroupKind()) != assessed {
				continue
			}
			if isLeftToManager(mr, obj.GroupVersionKind) {
				picked.leftToManager = true
				continue
			}
			if _, asked := access[obj.GroupVersionKind]; !asked {
				access[obj.GroupVersionKind] = target.StatusAccess(ctx, obj.GroupVersionKind)
			}
			switch access[obj.GroupVersionKind] {
			case plan.NoStatus:
			case plan.StatusForbidden:
				picked.forbidden = append(picked.forbidden, text.Word(obj.GroupKind().String()))
			case plan.StatusReadable:
				if picked.capped = len(picked.toRead) == maxCustomResources; picked.capped {
					return picked
				}
				picked.toRead = append(picked.toRead, obj)
			}
		}
	}
	return picked
}

// checkedByManager are the kinds that ResourcesHealthy covers at least as strictly as healthgate would. Most of
// Gardener's payloads have a VerticalPodAutoscaler, so reading them all would be most of a seed's requests.
var checkedByManager = []schema.GroupVersionKind{
	{Group: "autoscaling.k8s.io", Version: "v1", Kind: "VerticalPodAutoscaler"},
	{Group: "cert.gardener.cloud", Version: "v1alpha1", Kind: "Certificate"},
	{Group: "cert.gardener.cloud", Version: "v1alpha1", Kind: "Issuer"},
}

// isLeftToManager reports whether the resource manager's word does for objects of the kind, so that they are not read.
func isLeftToManager(mr *resourcesv1alpha1.ManagedResource, gvk schema.GroupVersionKind) bool {
	return slices.Contains(checkedByManager, gvk) &&
		health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesHealthy).Status == gardencorev1beta1.ConditionTrue
}

// gaps says what was not checked.
func (c customResources) gaps() (gaps []string) {
	if names := slices.Compact(slices.Sorted(slices.Values(c.forbidden))); len(names) > 0 {
		gaps = append(gaps, fmt.Sprintf("healthgate may not read %s", text.List(names)))
	}
	if c.capped {
		gaps = append(gaps, fmt.Sprintf("only the first %d custom resources are checked", maxCustomResources))
	}
	return gaps
}

var forbidden = health.Status{State: health.Suspended, Reason: "Forbidden", Message: "may not be read"}

// unlessForbidden is for the targets whose rights are not known beforehand.
func unlessForbidden(probe health.Probe) health.Probe {
	return func(ctx context.Context, target client.Reader) (health.Status, error) {
		status, err := probe(ctx, target)
		if apierrors.IsForbidden(err) {
			return forbidden, nil
		}
		return status, err
	}
}

var oneWord = regexp.MustCompile(`^[A-Z][A-Za-z]{0,63}$`)

// withoutForeignText replaces a controller's own text, which follows the first colon, by its reason. Such a text can
// quote the payload, or hold a clock that would rewrite the condition at each look.
func withoutForeignText(status health.Status) health.Status {
	own, _, cut := strings.Cut(status.Message, ": ")
	if status.Message = own; cut && oneWord.MatchString(status.Reason) && !strings.Contains(own, status.Reason) {
		status.Message += " (" + status.Reason + ")"
	}
	return status
}
