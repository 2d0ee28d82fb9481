package uninstall

import (
	"context"
	"errors"
	"fmt"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/status"
)

// removeTraces removes healthgate's conditions and annotations from all objects.
func (u *uninstaller) removeTraces(ctx context.Context) error {
	var errs []error
	clean := func(role roles.Role, gvk schema.GroupVersionKind, removeOwn func(status.Stored) status.Patches) {
		if u.roles.Has(role) {
			errs = append(errs, u.each(ctx, gvk, func(obj *unstructured.Unstructured) error { return u.clean(ctx, obj, removeOwn) }))
		}
	}
	for _, kind := range registry.Observed() {
		clean(kind.Role, kind.GVK, kind.RemoveOwn)
	}
	clean(roles.Remediation, kinds.Cluster, status.RemoveOwn)
	return errors.Join(errs...)
}

func (u *uninstaller) clean(ctx context.Context, obj *unstructured.Unstructured, removeOwn func(status.Stored) status.Patches) error {
	// Every one of these kinds has its conditions where a Shoot has them.
	var read struct {
		Status struct {
			ObservedGeneration int64                         `json:"observedGeneration"`
			Conditions         []gardencorev1beta1.Condition `json:"conditions"`
			Constraints        []gardencorev1beta1.Condition `json:"constraints"`
		} `json:"status"`
	}
	if err := kinds.Unmarshal(obj, &read); err != nil {
		return u.note(obj.GetKind(), obj, "", err)
	}
	patches := removeOwn(status.Stored{Annotations: obj.GetAnnotations(), Conditions: read.Status.Conditions, Constraints: read.Status.Constraints})
	if patches.Empty() {
		return nil
	}
	// A write now would make that of the object's controller conflict, and send it into its backoff. But the resource
	// manager never catches up with a deletion, and the ManagedResource that deploys healthgate waits for this to end.
	isBehind := read.Status.ObservedGeneration != 0 && read.Status.ObservedGeneration != obj.GetGeneration()
	isApplying := health.FindCondition(read.Status.Conditions, resourcesv1alpha1.ResourcesApplied).Status == gardencorev1beta1.ConditionProgressing
	if u.patient && obj.GetDeletionTimestamp() == nil && (isBehind || isApplying) {
		u.found.Store(true)
		return nil
	}
	return u.note(obj.GetKind(), obj, "cleaned", patches.Write(ctx, u.client, obj))
}

// each goes through a kind page by page, if it is served. It takes several objects at a time, since a pod that is being
// removed has only its grace period.
func (u *uninstaller) each(ctx context.Context, gvk schema.GroupVersionKind, do func(*unstructured.Unstructured) error) error {
	const pageSize = 250
	var errs []error
	for next := ""; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		if err := u.client.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil && !meta.IsNoMatchError(err) {
			errs = append(errs, fmt.Errorf("listing %s: %w", gvk.GroupKind(), err))
		}
		pageErrs := make([]error, len(page.Items))
		parallel.Each(page.Items, func(i int, obj unstructured.Unstructured) { pageErrs[i] = do(&obj) })
		errs = append(errs, errors.Join(pageErrs...))
		if next = page.GetContinue(); next == "" {
			return errors.Join(errs...)
		}
	}
}
