package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/remediation"
)

// An object is healthgate's if it has this label or the policy as its owner, so that an edit of one is mended.
const managedByLabel, managedByValue = "app.kubernetes.io/managed-by", "healthgate"

// addManaged adds the reconciler for remediation.managed.
func (s *set) addManaged() error {
	enqueue := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: v1alpha1.PolicyName}}}
	})
	controller, err := builder.ControllerManagedBy(s.mgr).
		Named("managed-remediation").
		WithOptions(controllerOptions(1)).
		Watches(&v1alpha1.HealthGatePolicy{}, enqueue, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Build(reconcile.Func(s.reconcileManaged))
	if err != nil {
		return err
	}
	for _, wanted := range remediation.ManagedObjects() {
		named := predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetName() == wanted.GetName() })
		s.when(wanted.GroupVersionKind(), func(context.Context) error {
			return controller.Watch(source.Kind(s.mgr.GetCache(), metadataOf(wanted.GroupVersionKind()), enqueue, named))
		})
	}
	return nil
}

func (s *set) reconcileManaged(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	owner, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, s.client, "", v1alpha1.PolicyName)
	if owner == nil {
		return reconcile.Result{}, err
	}
	var errs []error
	if current := policy.InForce(owner); remediation.OpenShift.Enabled(current.PolicySpec) {
		for _, wanted := range remediation.ManagedObjects() {
			if err := s.keepManaged(ctx, wanted, owner, current.Remediation.Managed); err != nil {
				errs = append(errs, fmt.Errorf("%s %q: %w", wanted.GetKind(), wanted.GetName(), err))
			}
		}
	}
	err = errors.Join(errs...)
	s.board.report("managed", "", map[string]error{"": err})
	s.board.changed()
	return reconcile.Result{}, err
}

// keepManaged writes without the reconcilers' field manager, so that the webhook pauses what is made in mid-upgrade.
func (s *set) keepManaged(ctx context.Context, wanted *unstructured.Unstructured, owner *v1alpha1.HealthGatePolicy, keep bool) error {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(wanted.GroupVersionKind())
	err := s.Direct.Get(ctx, client.ObjectKeyFromObject(wanted), stored)
	absent := apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
	ours := stored.GetLabels()[managedByLabel] == managedByValue ||
		slices.ContainsFunc(stored.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })

	switch {
	case err != nil && !absent:
		return err
	case !keep && ours:
		return unlessOutdated(s.Direct.Delete(ctx, stored, client.Preconditions{UID: new(stored.GetUID())}))
	case !keep:
		return nil
	case !absent && !ours:
		return errors.New("it exists and is not healthgate's")
	}

	updated := stored.DeepCopy()
	if absent {
		updated = wanted
	}
	updated.Object["spec"] = wanted.Object["spec"]
	updated.SetLabels(labels.Merge(updated.GetLabels(), labels.Set{managedByLabel: managedByValue}))
	if err := controllerutil.SetControllerReference(owner, updated, lookup.Scheme); err != nil {
		return err
	}
	switch {
	case absent:
		return s.Direct.Create(ctx, updated)
	case equality.Semantic.DeepEqual(stored.Object, updated.Object):
		return nil
	default:
		return unlessOutdated(s.Direct.Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})))
	}
}
