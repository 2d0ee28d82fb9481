// Package extension keeps the conditions of the policy's checks on the resources of extensions.gardener.cloud. Their
// updates are not judged.
package extension

import (
	"context"
	"maps"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/status"
)

// Kinds are observed even if no check attaches to them, since a check that is gone may have left a condition.
var Kinds = func() (observed []*guard.Observed) {
	for _, kind := range policy.ExtensionKinds {
		observed = append(observed, newKind(extensionsv1alpha1.SchemeGroupVersion.WithKind(kind)))
	}
	return observed
}()

func newKind(gvk schema.GroupVersionKind) *guard.Observed {
	return &guard.Observed{
		GVK: gvk, Role: roles.Seed, Controller: strings.ToLower(gvk.Kind),
		New: func() client.Object {
			obj := &unstructured.Unstructured{}
			obj.SetGroupVersionKind(gvk)
			return obj
		},
		NewList: func() client.ObjectList {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
			return list
		},
		Refresh: refresh, RemoveOwn: status.RemoveOwn, Strip: strip, TakesChecks: true,
	}
}

// refresh leaves a condition as it is, or absent, if its check cannot run. gardenlet would read Unknown as a failure of
// the Shoot.
func refresh(ctx context.Context, env *guard.Env, obj client.Object) (guard.Refresh, error) {
	resource := obj.(*unstructured.Unstructured)
	var stored struct {
		Status *struct {
			Conditions []gardencorev1beta1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := kinds.Unmarshal(resource, &stored); err != nil {
		return guard.Refresh{}, err
	}
	var present []gardencorev1beta1.Condition
	if stored.Status != nil {
		present = stored.Status.Conditions
	}

	var report status.Report
	ours, checks := status.OwnConditions(present), policy.Checks(env.Policy.ChecksOf(resource.GetKind(), obj))
	for _, result := range env.Cluster.RunChecks(ctx, health.Subject{Object: obj, Conditions: ours}, checks, env.Now) {
		// gardenlet passes on Progressing in place of its own checks, so a lasting guess would hide a real fault.
		if result.IsGuess() {
			result.Status = gardencorev1beta1.ConditionTrue
		}
		if result.Status != gardencorev1beta1.ConditionUnknown {
			report.AddResult(ours, result, env.Now)
		} else if status.Has(ours, result.ConditionType) {
			report.Conditions = append(report.Conditions, health.FindCondition(ours, result.ConditionType))
		}
	}
	return guard.Refresh{
		Patches: status.Patches{Status: report.Patch("conditions", present, stored.Status != nil)},
		Recheck: report.Recheck, Idle: len(checks) == 0,
	}, nil
}

// strip keeps what a check attaches by, and the conditions. An object that is cached by its Go type stays whole.
func strip(cached client.Object) {
	obj, ok := cached.(*unstructured.Unstructured)
	if !ok {
		return
	}
	obj.SetAnnotations(nil)
	for section, field := range map[string]string{"spec": "type", "status": "conditions"} {
		if content, ok := obj.Object[section].(map[string]any); ok {
			maps.DeleteFunc(content, func(key string, _ any) bool { return key != field })
		}
	}
}
