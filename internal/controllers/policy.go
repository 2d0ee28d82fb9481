package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/policy"
)

func (s *set) addPolicy() error {
	return builder.ControllerManagedBy(s.mgr).
		WithOptions(controllerOptions(1)).
		For(&v1alpha1.HealthGatePolicy{}).
		WatchesRawSource(source.Channel(s.board.news, &handler.EnqueueRequestForObject{})).
		WatchesRawSource(atStart(v1alpha1.PolicyName)).
		Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			if err := s.reconcilePolicy(ctx); err != nil {
				return reconcile.Result{}, err
			}
			// Rights have no watch.
			return reconcile.Result{RequeueAfter: live.GrantAge}, nil
		}))
}

// reconcilePolicy creates the default policy whenever there is none, and keeps its status. Under the kill switch
// it writes only until the pauses are gone from there.
func (s *set) reconcilePolicy(ctx context.Context) error {
	stored, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, s.client, "", v1alpha1.PolicyName)
	switch {
	case err != nil:
		return err
	case stored == nil:
		// The CRD fills in the defaults.
		return client.IgnoreAlreadyExists(s.client.Create(ctx, &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}))
	case stored.Spec.Mode == v1alpha1.ModeOff && len(stored.Status.Paused) == 0:
		return nil
	}

	updated := stored.DeepCopy()
	valid := metav1.Condition{Type: v1alpha1.ConditionValid, ObservedGeneration: stored.Generation}
	if _, errs := policy.Compile(stored.Spec); errs == nil {
		valid.Status, valid.Reason, valid.Message = metav1.ConditionTrue, "Compiled", "The policy is in force."
		// A typo in the update that turns healthgate on again must not leave it off.
		if stored.Spec.Mode != v1alpha1.ModeOff {
			updated.Status.LastValid = &updated.Spec
		}
	} else {
		valid.Status, valid.Reason = metav1.ConditionFalse, "DoesNotCompile"
		valid.Message = errs[0].Error() + ". The spec in status.lastValid, or else this one without its expressions, is in force."
	}
	meta.SetStatusCondition(&updated.Status.Conditions, valid)
	s.reportDryRuns(ctx, updated)
	s.reportRemediation(ctx, updated, policy.InForce(stored).PolicySpec)
	if equality.Semantic.DeepEqual(stored.Status, updated.Status) {
		return nil
	}
	return unlessOutdated(s.client.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})))
}

// unlessOutdated drops the error of a write to an object that has changed or gone, because that brings its own event.
func unlessOutdated(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// atStart asks for one reconciliation of an object that may not exist, and so would cause no event.
func atStart(name string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		return nil
	})
}
