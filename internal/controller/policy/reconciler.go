// Package policy creates the first HealthGatePolicy, restores a deleted one, and keeps its conditions and its list of
// pauses.
package policy

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/controller/remediation"
	"github.com/healthgate/healthgate/internal/policy"
)

// Add adds the reconciler, and what every replica needs in order to outlast a deletion of the policy. The
// namespace is healthgate's own.
func Add(mgr manager.Manager, server *controller.Server, namespace string, declared Declared, remediationStatus *remediation.Status, accessTo AccessTo) error {
	if err := errors.Join(
		addBackup(mgr, server, namespace),
		// The cache has not started, so this waits for nothing.
		rememberEveryVersion(context.Background(), mgr.GetCache(), server.Policies),
		ctrlmetrics.Registry.Register(missingGauge(server.Policies)),
		ctrlmetrics.Registry.Register(modeCollector{server.Policies}),
	); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		WithOptions(controller.Options(1)).
		For(&v1alpha1.HealthGatePolicy{}).
		WatchesRawSource(source.Channel(remediationStatus.Changes(), &handler.EnqueueRequestForObject{})).
		WatchesRawSource(controller.AtStart(v1alpha1.PolicyName)).
		Complete(&reconciler{Server: server, namespace: namespace, declared: declared, remediation: remediationStatus, accessTo: accessTo})
}

type reconciler struct {
	*controller.Server
	namespace   string
	declared    Declared
	remediation *remediation.Status
	accessTo    AccessTo

	checks readability
	// missed is the last policy that was found deleted, and missedSince when.
	missed      types.UID
	missedSince time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	last, deleted, err := r.Policies.Last(ctx)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case last == nil:
		return reconcile.Result{}, r.createFirst(ctx)
	case deleted:
		return r.restore(ctx, last)
	}
	if err := errors.Join(r.declared.keepNote(ctx, r.Client, last), r.reconcileStatus(ctx)); err != nil {
		return reconcile.Result{}, err
	}
	if r.checks.isImpaired() {
		return reconcile.Result{RequeueAfter: askAgainAfter}, nil
	}
	// A change of RBAC sends no event, so ask the API server again every minute.
	return reconcile.Result{RequeueAfter: live.GrantAge}, nil
}

// reconcileStatus writes nothing under the kill switch, except to take the lifted pauses out of the status.
func (r *reconciler) reconcileStatus(ctx context.Context) error {
	stored, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, r.Client, "", v1alpha1.PolicyName)
	if stored == nil || stored.Spec.Mode == v1alpha1.ModeOff && len(stored.Status.Paused) == 0 {
		return err
	}

	updated := r.Policies.Remember(stored).DeepCopy()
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
	inForce := policy.InForce(updated)
	r.reportChecks(ctx, updated, inForce)
	r.reportPreflight(updated, inForce)
	r.reportRemediation(ctx, updated, inForce.PolicySpec)
	if updated.Status.ReportNamespace = ""; r.Report != nil {
		updated.Status.ReportNamespace = r.namespace
	}
	if equality.Semantic.DeepEqual(stored.Status, updated.Status) {
		return nil
	}
	return controller.IgnoreOutdated(r.Client.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})))
}
