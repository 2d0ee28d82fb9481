package controllers

import (
	"context"
	"errors"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// ConfigurationName is the name of both webhook configurations.
const ConfigurationName = "healthgate"

// Webhooks returns the wanted entries of the two configurations.
type Webhooks func(context.Context, v1alpha1.PolicySpec) ([]admissionregistrationv1.ValidatingWebhook, []admissionregistrationv1.MutatingWebhook, error)

// addRegistration adds the reconciler that keeps the webhook configurations right, and removes them when the policy's
// mode is "off".
func (s *set) addRegistration() error {
	enqueue := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: ConfigurationName}}}
	})
	return builder.ControllerManagedBy(s.mgr).
		Named("registration").
		WithOptions(controllerOptions(1)).
		Watches(&admissionregistrationv1.ValidatingWebhookConfiguration{}, enqueue).
		Watches(&admissionregistrationv1.MutatingWebhookConfiguration{}, enqueue).
		Watches(&v1alpha1.HealthGatePolicy{}, enqueue).
		WatchesRawSource(atStart(ConfigurationName)).
		Complete(registration{s})
}

type registration struct{ *set }

func (r registration) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	policy, err := r.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	name := metav1.ObjectMeta{Name: ConfigurationName}
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: name}
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: name}
	if policy.Mode == v1alpha1.ModeOff {
		return reconcile.Result{}, errors.Join(r.remove(ctx, validating), r.remove(ctx, mutating))
	}

	validatingHooks, mutatingHooks, err := r.Webhooks(ctx, policy.PolicySpec)
	if err != nil {
		return reconcile.Result{}, err
	}
	// The mutating one comes first, so that no rollout is judged that could not be recorded.
	if err := errors.Join(
		r.ensure(ctx, mutating, func() { mutating.Webhooks = mutatingHooks }),
		r.ensure(ctx, validating, func() { validating.Webhooks = validatingHooks }),
	); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: rediscoverEvery}, nil
}

func (r registration) ensure(ctx context.Context, obj client.Object, set func()) error {
	result, err := controllerutil.CreateOrUpdate(ctx, r.client, obj, func() error { set(); return nil })
	if err == nil && result != controllerutil.OperationResultNone {
		log.FromContext(ctx).Info("Registered webhooks", "result", result)
	}
	// The cache is behind our own write, and its event will bring us back.
	return client.IgnoreAlreadyExists(err)
}

func (r registration) remove(ctx context.Context, obj client.Object) error {
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("Removing webhooks, because the policy's mode is off")
	return client.IgnoreNotFound(r.client.Delete(ctx, obj))
}
