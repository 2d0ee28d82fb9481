package inventory

import (
	"cmp"
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/kinds"
)

// readTemplates adds what pods do not show: a workload that has none now, and whether their node was its choice.
func (r *reader) readTemplates(ctx context.Context) error {
	//nolint:unparam // Each caller is a visitor, which returns an error.
	add := func(kind schema.GroupKind, obj client.Object, replicas *int32, template *corev1.PodTemplateSpec) error {
		w := r.workload(Ref{kind.Kind, obj.GetNamespace(), obj.GetName()})
		w.NodeName, w.Single = template.Spec.NodeName, replicas != nil && *replicas == 1
		if kind == kinds.Deployment || kind == kinds.StatefulSet {
			w.Replicas = int(ptr.Deref(replicas, 1))
		}
		// In a dump that has pods, a workload without any really has none. Only what has been in a cluster has a UID.
		if r.Server == nil && len(w.Pods) == 0 && (len(r.cluster.Pods) == 0 || obj.GetUID() == "") && (w.Replicas > 0 || kind == kinds.DaemonSet) {
			r.manifests[w.Namespace] = append(r.manifests[w.Namespace], manifest{w, template.Labels})
		}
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

// manifest is a workload that files have without its pods.
type manifest struct {
	workload  *Workload
	podLabels labels.Set
}

// manifestsOf returns those whose pods the selector would take in.
func (r *reader) manifestsOf(namespace string, selector labels.Selector) (selected []*Workload) {
	for _, m := range r.manifests[namespace] {
		if selector.Matches(m.podLabels) {
			selected = append(selected, m.workload)
		}
	}
	return selected
}
