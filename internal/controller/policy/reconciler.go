// Package policy creates the default HealthGatePolicy whenever there is none, and keeps its conditions and its list of
// pauses.
package policy

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/remediation"
	"github.com/healthgate/healthgate/internal/policy"
)

// Add adds the reconciler.
func Add(mgr manager.Manager, server *controller.Server, remediationStatus *remediation.Status) error {
	return builder.ControllerManagedBy(mgr).
		WithOptions(controller.Options(1)).
		For(&v1alpha1.HealthGatePolicy{}).
		WatchesRawSource(source.Channel(remediationStatus.Changes(), &handler.EnqueueRequestForObject{})).
		WatchesRawSource(controller.AtStart(v1alpha1.PolicyName)).
		Complete(&reconciler{server, remediationStatus})
}

type reconciler struct {
	*controller.Server
	remediation *remediation.Status
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if err := r.reconcile(ctx); err != nil {
		return reconcile.Result{}, err
	}
	// A change of RBAC sends no event, so ask the API server again every minute.
	return reconcile.Result{RequeueAfter: live.GrantAge}, nil
}

// reconcile writes nothing under the kill switch, except to take the lifted pauses out of the status.
func (r *reconciler) reconcile(ctx context.Context) error {
	stored, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, r.Client, "", v1alpha1.PolicyName)
	switch {
	case err != nil:
		return err
	case stored == nil:
		// The CRD fills in the defaults.
		return client.IgnoreAlreadyExists(r.Client.Create(ctx, &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}))
	case stored.Spec.Mode == v1alpha1.ModeOff && len(stored.Status.Paused) == 0:
		return nil
	}

	updated := stored.DeepCopy()
	valid := metav1.Condition{Type: v1alpha1.ConditionValid, ObservedGeneration: stored.Generation}
	if _, errs := policy.Compile(stored.Spec); errs == nil {
		valid.Status, valid.Reason, valid.Message = metav1.ConditionTrue, "Compiled", "The policy is in force."
		// Never note "off" as the last valid spec, or a typo in the update that turns healthgate on would leave it off.
		if stored.Spec.Mode != v1alpha1.ModeOff {
			updated.Status.LastValid = &updated.Spec
		}
	} else {
		valid.Status, valid.Reason = metav1.ConditionFalse, "DoesNotCompile"
		valid.Message = errs[0].Error() + ". The spec in status.lastValid, or else this one without its expressions, is in force."
	}
	meta.SetStatusCondition(&updated.Status.Conditions, valid)
	r.reportDryRuns(ctx, updated)
	r.reportRemediation(ctx, updated, policy.InForce(stored).PolicySpec)
	if equality.Semantic.DeepEqual(stored.Status, updated.Status) {
		return nil
	}
	return controller.IgnoreOutdated(r.Client.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})))
}
