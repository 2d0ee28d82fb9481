// Package managedobjects keeps the MachineHealthCheck and the alert that the policy's remediation.managed asks for on
// OpenShift.
package managedobjects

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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/remediation"
)

// An object is healthgate's if it has this label or the policy as its owner. If someone removes one, the other still
// tells, and the edit is undone.
const managedByLabel, managedByValue = "app.kubernetes.io/managed-by", "healthgate"

// Add starts the controller once the cluster serves OpenShift's MachineHealthChecks. Its problems go into the status.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs, status Reporter) {
	r, openShift := &reconciler{server, status}, remediation.OpenShift
	healthChecks := schema.GroupVersionKind{Group: openShift.Group, Version: openShift.Versions[0], Kind: openShift.Targets[0].Kind}
	apis.When(healthChecks, func(context.Context) error { return r.add(mgr, apis) })
}

// Reporter takes the outcome of a reconciliation, for the policy's status.
type Reporter interface {
	Report(subject string, err error)
}

type reconciler struct {
	*controller.Server
	status Reporter
}

func (r *reconciler) add(mgr manager.Manager, apis *controller.APIs) error {
	enqueue := controller.Enqueue(v1alpha1.PolicyName)
	c, err := builder.ControllerManagedBy(mgr).
		Named("managed-remediation").
		WithOptions(controller.Options(1)).
		Watches(&v1alpha1.HealthGatePolicy{}, enqueue, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Build(r)
	if err != nil {
		return err
	}
	for _, wanted := range remediation.ManagedObjects() {
		named := predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetName() == wanted.GetName() })
		apis.When(wanted.GroupVersionKind(), func(context.Context) error {
			return c.Watch(source.Kind(mgr.GetCache(), controller.MetadataOf(wanted.GroupVersionKind()), enqueue, named))
		})
	}
	return nil
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	owner, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, r.Client, "", v1alpha1.PolicyName)
	if owner == nil {
		return reconcile.Result{}, err
	}
	var errs []error
	if current := policy.InForce(owner); remediation.OpenShift.Enabled(current.PolicySpec) {
		for _, wanted := range remediation.ManagedObjects() {
			if err := r.ensure(ctx, wanted, owner, current.Remediation.Managed); err != nil {
				errs = append(errs, fmt.Errorf("%s %q: %w", wanted.GetKind(), wanted.GetName(), err))
			}
		}
	}
	err = errors.Join(errs...)
	r.status.Report("managed", err)
	return reconcile.Result{}, err
}

// ensure creates, updates or deletes one object. It writes without the reconcilers' field manager, so that the webhook
// sees the request and pauses a health check that is created during an upgrade.
func (r *reconciler) ensure(ctx context.Context, wanted *unstructured.Unstructured, owner *v1alpha1.HealthGatePolicy, keep bool) error {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(wanted.GroupVersionKind())
	err := r.Direct.Get(ctx, client.ObjectKeyFromObject(wanted), stored)
	absent := apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
	ours := stored.GetLabels()[managedByLabel] == managedByValue ||
		slices.ContainsFunc(stored.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })

	switch {
	case err != nil && !absent:
		return err
	case !keep && ours:
		return controller.IgnoreOutdated(r.Direct.Delete(ctx, stored, client.Preconditions{UID: new(stored.GetUID())}))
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
		return r.Direct.Create(ctx, updated)
	case equality.Semantic.DeepEqual(stored.Object, updated.Object):
		return nil
	default:
		return controller.IgnoreOutdated(r.Direct.Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})))
	}
}
