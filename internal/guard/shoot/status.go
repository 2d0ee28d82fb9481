package shoot

import (
	"context"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/status"
)

// reportOn computes UpgradeAllowed and UpgradeReady. They belong in status.constraints: among the conditions, Gardener
// would count them towards the Shoot's health, and then delete them.
func reportOn(ctx context.Context, env *guard.Env, shoot *gardencorev1beta1.Shoot) status.Report {
	verdict := whatIfUpgraded(ctx, env, shoot)
	c := gardencorev1beta1.Condition{
		Type: v1alpha1.ConstraintUpgradeAllowed, Status: gardencorev1beta1.ConditionTrue,
		Reason: "Allowed", Message: "A minor upgrade would be admitted.",
	}
	if warnings := verdict.Lines(gate.Warn); !verdict.Allowed() {
		c.Status, c.Reason, c.Message = gardencorev1beta1.ConditionFalse, "Denied", strings.Join(verdict.Lines(gate.Deny), " ")
		for _, f := range verdict.Findings {
			if f.Action == gate.Deny {
				c.Codes = append(c.Codes, f.Codes...)
			}
		}
	} else if len(warnings) > 0 {
		c.Reason, c.Message = "AllowedWithWarnings", c.Message+" "+strings.Join(warnings, " ")
	}
	found := inspectionOf(ctx, env, shoot)
	report := status.Report{State: health.Shoot(shoot).State, Recheck: nextChange(env, shoot, found)}
	// Without the results that the stored constraints rest on, this may be missing a denial.
	if present := health.FindCondition(shoot.Status.Constraints, c.Type); found.knowsLess() && verdict.Allowed() && !env.OtherPolicy && restsOnResults(present) {
		report.Conditions = append(report.Conditions, present)
	} else {
		report.Add(shoot.Status.Constraints, c, env.Now)
	}
	addUpgradeReady(&report, env, shoot, found)
	return report
}

// refresh needs only one write, because a Shoot's status subresource takes annotations too.
func refresh(ctx context.Context, env *guard.Env, obj client.Object) (guard.Refresh, error) {
	shoot := fromObject(obj)
	present, annotations := shoot.Status.Conditions, map[string]string{}
	// If the Seed cannot be read, the copies of its conditions stay, and UpgradeAllowed reports the error.
	if seed, err := env.Cluster.RegisteredSeed(ctx, shoot); err == nil {
		shoot.Status.Conditions, annotations[v1alpha1.AnnotationSeedConditions] = withSeedConditions(shoot, seed)
	}
	report := reportOn(ctx, env, shoot)
	annotations[v1alpha1.AnnotationHealth] = status.Annotation(report.State)
	annotations[v1alpha1.AnnotationControlPlaneDownSince] = downSinceAnnotation(shoot)
	annotations[v1alpha1.AnnotationConstrainedSince] = asAnnotation(constrainedSince(shoot))
	annotations[v1alpha1.AnnotationWaitingSince] = asAnnotation(waitingSince(shoot, env.Now))
	return guard.Refresh{Activity: activityOn(shoot), Recheck: report.Recheck, Patches: status.Patches{Status: slices.Concat(
		status.PatchConditions("conditions", present, shoot.Status.Conditions),
		report.Patch("constraints", shoot.Status.Constraints, true),
		status.PatchAnnotations(shoot.Annotations, annotations),
	)}}, nil
}

// activityOn knows one write of gardenlet's that a conflict delays: the one that starts an operation, and observes the
// generation. It reports progress and health by patches without a resourceVersion.
func activityOn(shoot *gardencorev1beta1.Shoot) guard.Activity {
	if shoot.Status.ObservedGeneration != shoot.Generation {
		return guard.Starting
	}
	return guard.AtRest
}

// injectStatus takes healthgate's conditions from the stored Shoot, since the writer's copy may be stale or absent. It
// also undoes an edit of the stamp.
func injectStatus(ctx context.Context, env *guard.Env, stored, request client.Object, hasStatus bool) status.Patch {
	shoot, submitted := fromObject(stored), fromObject(request)
	ours := status.OwnConditions(shoot.Status.Constraints)
	shoot.Status = submitted.Status
	shoot.Status.Constraints = status.Merge(submitted.Status.Constraints, ours)
	report := reportOn(ctx, env, shoot)
	return slices.Concat(
		report.Patch("constraints", submitted.Status.Constraints, hasStatus),
		status.PatchAnnotations(submitted.Annotations, map[string]string{
			v1alpha1.AnnotationHealth:                status.Annotation(report.State),
			v1alpha1.AnnotationControlPlaneDownSince: downSinceAnnotation(shoot),
			v1alpha1.AnnotationConstrainedSince:      asAnnotation(constrainedSince(shoot)),
			v1alpha1.AnnotationRollout:               shoot.Annotations[v1alpha1.AnnotationRollout],
		}),
	)
}

// removeOwn sends the annotations to the status subresource too, so that it needs no right to change a Shoot's spec.
func removeOwn(stored status.Stored) status.Patches {
	var shoot gardencorev1beta1.Shoot
	shoot.Annotations, shoot.Status.Conditions = stored.Annotations, stored.Conditions
	withoutSeed, _ := withSeedConditions(&shoot, nil)
	return status.Patches{Status: slices.Concat(
		status.PatchConditions("conditions", stored.Conditions, withoutSeed),
		status.Report{}.Patch("constraints", stored.Constraints, true),
		status.RemoveOwn(stored).Object,
		status.PatchAnnotations(stored.Annotations, map[string]string{v1alpha1.AnnotationWaitingSince: "", v1alpha1.AnnotationRetried: "", v1alpha1.AnnotationConstrainedSince: ""}),
	)}
}

func summarize(ctx context.Context, env *guard.Env, obj client.Object) guard.Summary {
	shoot := fromObject(obj)
	summary := guard.Summary{
		Status: health.Shoot(shoot), Version: shoot.Spec.Kubernetes.Version, Seed: ptr.Deref(shoot.Spec.SeedName, ""), ControlPlane: shoot.Status.TechnicalID,
	}
	if env.OtherPolicy || health.FindCondition(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeAllowed).Status != gardencorev1beta1.ConditionTrue {
		summary.WhatIf = whatIfUpgraded(ctx, env, shoot)
	}
	summary.NextMinor = new(nextMinorOf(ctx, env, shoot, summary.WhatIf))
	return summary
}

func explain(ctx context.Context, env *guard.Env, obj client.Object) status.Report {
	shoot := fromObject(obj)
	report := reportOn(ctx, env, shoot)
	shoot.Status.Constraints = report.Conditions
	report.Conditions = slices.Concat(shoot.Status.Conditions, report.Conditions)
	return report
}

func written(obj client.Object) []gardencorev1beta1.Condition {
	return status.OwnConditions(fromObject(obj).Status.Constraints)
}
