package webhooks

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/status"
)

// inject adds the computed conditions to another writer's status. compute gets the stored object, whose spec is the
// one that counts, and the submitted one.
func inject[T any, P object[T]](compute func(ctx context.Context, g *gate.Gate, stored, submitted *T, hasStatus bool) status.Patch) handler {
	return func(ctx context.Context, r review) (admission.Response, error) {
		stored, submitted, err := decode[T](r)
		if err != nil || stored == nil || r.gate.Policy.Mode == v1alpha1.ModeOff || P(stored).GetDeletionTimestamp() != nil {
			return admission.Allowed(""), err
		}
		var shape struct {
			Status *struct{} `json:"status"`
		}
		if err := unmarshal(r.Object.Raw, &shape); err != nil {
			return admission.Response{}, err
		}
		patch, err := contain(ctx, func() status.Patch { return compute(ctx, r.gate, stored, submitted, shape.Status != nil) })
		return admission.Patched("", patch...), err
	}
}

// The writer's copy of healthgate's conditions may be stale or absent, so both functions date from the stored ones.

func injectManagedResource(ctx context.Context, g *gate.Gate, mr, submitted *resourcesv1alpha1.ManagedResource, hasStatus bool) status.Patch {
	ours := gate.OwnConditions(mr.Status.Conditions)
	mr.Status = submitted.Status
	mr.Status.Conditions = status.Merge(submitted.Status.Conditions, ours)
	return status.OfManagedResource(ctx, g, mr).Patch("conditions", submitted.Status.Conditions, hasStatus)
}

func injectShoot(ctx context.Context, g *gate.Gate, shoot, submitted *gardencorev1beta1.Shoot, hasStatus bool) status.Patch {
	ours := gate.OwnConditions(shoot.Status.Constraints)
	shoot.Status = submitted.Status
	shoot.Status.Constraints = status.Merge(submitted.Status.Constraints, ours)
	report := status.OfShoot(ctx, g, shoot)
	return slices.Concat(
		report.Patch("constraints", submitted.Status.Constraints, hasStatus),
		status.PatchAnnotations(submitted.Annotations, map[string]string{
			v1alpha1.AnnotationHealth:  status.Annotation(report.State),
			v1alpha1.AnnotationRollout: shoot.Annotations[v1alpha1.AnnotationRollout],
		}),
	)
}
