package managedresource

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/status"
)

var states = []health.State{health.Healthy, health.Progressing, health.Suspended, health.Unhealthy, health.Unknown}

// summarize falls back on Gardener's conditions where the server has written nothing that explains the state.
func summarize(ctx context.Context, env *guard.Env, obj client.Object) guard.Summary {
	mr := fromObject(obj)
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(mr) // It has been decoded from JSON.
	generic := &unstructured.Unstructured{Object: content}
	generic.SetGroupVersionKind(kinds.ManagedResource)
	summary := guard.Summary{Status: health.Of(generic, env.Now), WhatIf: whatIfRestarted(ctx, env, mr)}

	if i := slices.IndexFunc(states, func(s health.State) bool { return status.Annotation(s) == mr.Annotations[v1alpha1.AnnotationHealth] }); i >= 0 {
		summary.State = states[i]
	}
	// The annotation leaves this condition out, since it is evidence on releases.
	if custom := health.FindCondition(mr.Status.Conditions, v1alpha1.ConditionCustomResourcesHealthy); summary.State == health.Healthy && status.StateOf(custom) == health.Unhealthy {
		summary.State = health.Unhealthy
	}
	for _, c := range status.OwnConditions(mr.Status.Conditions) {
		if state := status.StateOf(c); state != health.Healthy && (state == summary.State || summary.State == health.Suspended) {
			summary.Since, summary.Message = c.LastTransitionTime.Time, c.Message
			break
		}
	}
	return summary
}

func explain(ctx context.Context, env *guard.Env, obj client.Object) status.Report {
	mr := fromObject(obj)
	report := reportOn(ctx, env, mr)
	mr.Status.Conditions = status.Merge(mr.Status.Conditions, report.Conditions)
	metav1.SetMetaDataAnnotation(&mr.ObjectMeta, v1alpha1.AnnotationHealth, status.Annotation(report.State))
	return report
}

func written(obj client.Object) []gardencorev1beta1.Condition {
	return status.OwnConditions(fromObject(obj).Status.Conditions)
}
