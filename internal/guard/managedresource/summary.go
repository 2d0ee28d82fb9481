package managedresource

import (
	"context"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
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

// whatIfRestarted gives the verdict that restarting a healthy workload would get, in an update that repairs nothing. It
// goes by the conditions that the server has written, and so reads nothing unless one is False.
func whatIfRestarted(ctx context.Context, env *guard.Env, mr *resourcesv1alpha1.ManagedResource) gate.Verdict {
	if env.Policy.Mode == v1alpha1.ModeOff || !isJudged(env, mr) || health.ApplyIsFailing(mr) {
		return gate.Verdict{}
	}
	return gate.Judge(ctx, env.Gate(), subject(mr, true), []gate.Rule[restart]{
		byConditions(unhealthyRollout, func(typ gardencorev1beta1.ConditionType) bool { return typ == v1alpha1.ConditionWorkloadsHealthy }),
		byConditions(dependencyUnhealthy, func(typ gardencorev1beta1.ConditionType) bool {
			return typ != v1alpha1.ConditionWorkloadsHealthy && typ != v1alpha1.ConditionConfigurationValid
		}),
	}, restart{env, mr})
}

// restart is the update that whatIfRestarted asks about.
type restart struct {
	*guard.Env
	mr *resourcesv1alpha1.ManagedResource
}

// Exemption implements gate.Update.
func (r restart) Exemption(ctx context.Context, _ gate.Class) string {
	return exemption(ctx, r.Env, r.mr.Namespace, unhealthySince(r.mr, nil, runChecks(ctx, r.Env, r.mr)))
}

// byConditions stands in for a rule, with a finding for each of healthgate's conditions that would make it fire.
func byConditions(actual rule, bearsOnRule func(gardencorev1beta1.ConditionType) bool) gate.Rule[restart] {
	return gate.Rule[restart]{ID: actual.ID, Default: actual.Default, Class: actual.Class, Check: func(_ context.Context, r restart) (findings []gate.Finding) {
		for _, c := range status.OwnConditions(r.mr.Status.Conditions) {
			if bearsOnRule(c.Type) && r.PastGrace(status.FalseSince(c)) {
				findings = append(findings, gate.Finding{Field: string(c.Type), Message: text.OneLine(c.Message) + "."})
			}
		}
		return findings
	}}
}
