package inventory

import (
	"cmp"
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/kinds"
)

// readTemplates adds what pods do not show: a workload that has none now, and whether their node was its choice.
func (r *reader) readTemplates(ctx context.Context) error {
	//nolint:unparam // Each caller is a visitor, which returns an error.
	add := func(kind schema.GroupKind, obj client.Object, replicas *int32, template *corev1.PodTemplateSpec) error {
		w := r.workload(Ref{kind.Kind, obj.GetNamespace(), obj.GetName()})
		w.NodeName, w.Single = template.Spec.NodeName, replicas != nil && *replicas == 1
		r.noteVolumes(w, &template.Spec, template.Annotations)
		return nil
	}
	return cmp.Or(
		each(ctx, r, &appsv1.DeploymentList{}, func(w *appsv1.Deployment) error { return add(kinds.Deployment, w, w.Spec.Replicas, &w.Spec.Template) }, r.scope()),
		each(ctx, r, &appsv1.StatefulSetList{}, func(w *appsv1.StatefulSet) error { return add(kinds.StatefulSet, w, w.Spec.Replicas, &w.Spec.Template) }, r.scope()),
		each(ctx, r, &appsv1.DaemonSetList{}, func(w *appsv1.DaemonSet) error { return add(kinds.DaemonSet, w, nil, &w.Spec.Template) }, r.scope()),
		each(ctx, r, &batchv1.CronJobList{}, func(w *batchv1.CronJob) error { return add(kinds.CronJob, w, nil, &w.Spec.JobTemplate.Spec.Template) }, r.scope()),
	)
}
