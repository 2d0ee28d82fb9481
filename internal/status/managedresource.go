package status

import (
	"context"
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// OfManagedResource reports WorkloadsHealthy, ConfigurationValid and the policy's checks. An ignored one gets none.
func OfManagedResource(ctx context.Context, g *gate.Gate, mr *resourcesv1alpha1.ManagedResource) Report {
	if resourcemanager.Ignores(mr) {
		return Report{State: health.Suspended}
	}
	present := gate.OwnConditions(mr.Status.Conditions)
	inspection := g.Inspect(ctx, mr)

	var report Report
	checks := slices.Concat(workloadChecks(g, mr, inspection), policy.Checks(g.Policy.ChecksOf(kinds.ManagedResource.Kind, mr)))
	results := g.Cluster.RunChecks(ctx, health.Subject{Object: mr, Conditions: present}, checks, g.Now)
	if len(inspection.Workloads) == 0 {
		report.add(present, noWorkloads(inspection), g.Now)
	}
	for _, result := range results {
		report.addResult(present, result, g.Now)
	}
	report.add(present, configurationValid(inspection), g.Now)
	report.State = stateOf(mr, inspection, results)
	return report
}

func workloadChecks(g *gate.Gate, mr *resourcesv1alpha1.ManagedResource, inspection gate.Inspection) []health.Check {
	target, known := gate.TargetOf(mr)
	checks := make([]health.Check, len(inspection.Workloads))
	for i, w := range inspection.Workloads {
		probe := health.ObjectProbe(w.GroupVersionKind, client.ObjectKey{Namespace: w.Namespace, Name: w.Name}, g.AssessWorkload)
		checks[i] = health.Check{
			Name: w.Kind + "/" + w.Name, ConditionType: v1alpha1.ConditionWorkloadsHealthy, Target: target,
			Probe: func(ctx context.Context, reader client.Reader) (health.Status, error) {
				if !known {
					return health.Status{}, gate.ErrUnknownTarget
				}
				status, err := probe(ctx, reader)
				if w.Pending && status.Reason == "Missing" {
					status.State, status.Message = health.Progressing, fmt.Sprintf("%s %q is yet to be applied", w.Kind, w.Name)
				}
				return status, err
			},
		}
	}
	return checks
}

func noWorkloads(inspection gate.Inspection) gardencorev1beta1.Condition {
	c := gardencorev1beta1.Condition{Type: v1alpha1.ConditionWorkloadsHealthy, Status: gardencorev1beta1.ConditionTrue, Reason: "NoWorkloads", Message: "there are no workloads"}
	if inspection.Unread != "" {
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionUnknown, "CouldNotCheck", inspection.Unread
	}
	return c
}

func configurationValid(inspection gate.Inspection) gardencorev1beta1.Condition {
	c := gardencorev1beta1.Condition{Type: v1alpha1.ConditionConfigurationValid}
	switch {
	case len(inspection.Defects) > 0:
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionFalse, "Defective", strings.Join(inspection.Defects, "; ")
		c.Codes = []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorConfigurationProblem}
	case inspection.Unread != "":
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionUnknown, "CouldNotCheck", inspection.Unread
	default:
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionTrue, "Valid", "the payload has no known defect"
	}
	return c
}

func stateOf(mr *resourcesv1alpha1.ManagedResource, inspection gate.Inspection, results []health.Result) health.State {
	state := health.Healthy
	for _, result := range results {
		state = health.Worse(state, result.State())
		if result.ConditionType == v1alpha1.ConditionWorkloadsHealthy &&
			!slices.ContainsFunc(result.Outcomes, func(o health.Outcome) bool { return o.State != health.Suspended }) {
			state = health.Worse(state, health.Suspended)
		}
	}
	switch {
	case len(inspection.Defects) > 0:
		return health.Unhealthy
	case state == health.Suspended:
		return state // A sleeping shoot's resource manager reports nothing new.
	case health.ApplyIsFailing(mr), otherObjectIsUnhealthy(mr, inspection):
		return health.Unhealthy
	case !inspection.Applied:
		return health.Worse(state, health.Progressing)
	default:
		return state
	}
}

// otherObjectIsUnhealthy takes the resource manager's word for what is no workload, such as a Service or a CRD. Its
// reasons start with the object's kind.
func otherObjectIsUnhealthy(mr *resourcesv1alpha1.ManagedResource, inspection gate.Inspection) bool {
	reported := health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesHealthy)
	return reported.Status == gardencorev1beta1.ConditionFalse &&
		!slices.ContainsFunc(inspection.Workloads, func(w gate.Workload) bool { return strings.HasPrefix(reported.Reason, w.Kind) })
}
