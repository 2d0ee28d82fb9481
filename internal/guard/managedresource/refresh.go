package managedresource

import (
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/status"
)

// refresh needs two writes, because a CRD's status subresource drops annotations.
func refresh(ctx context.Context, env *guard.Env, obj client.Object) (guard.Refresh, error) {
	mr := fromObject(obj)
	report, idle := reportAndIdleness(ctx, env, mr)
	return guard.Refresh{Activity: activityOn(mr, report.State), Recheck: report.Recheck, Idle: idle, Patches: status.Patches{
		Status: report.Patch("conditions", mr.Status.Conditions, !reflect.ValueOf(mr.Status).IsZero()),
		Object: status.PatchAnnotations(mr.Annotations, map[string]string{v1alpha1.AnnotationHealth: status.Annotation(report.State)}),
	}}, nil
}

// injectStatus takes healthgate's conditions from the stored object, since the writer's copy may be stale or absent.
func injectStatus(ctx context.Context, env *guard.Env, stored, request client.Object, hasStatus bool) status.Patch {
	mr, submitted := fromObject(stored), fromObject(request)
	ours := status.OwnConditions(mr.Status.Conditions)
	mr.Status = submitted.Status
	mr.Status.Conditions = status.Merge(submitted.Status.Conditions, ours)
	return reportOn(ctx, env, mr).Patch("conditions", submitted.Status.Conditions, hasStatus)
}
