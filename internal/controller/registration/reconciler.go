// Package registration keeps the two webhook configurations right, and removes them while the policy's mode is "off".
package registration

import (
	"context"
	"errors"
	"fmt"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/metrics"
)

// Config is what the two configurations are made of.
type Config struct {
	// Webhooks returns their entries, without a CA bundle.
	Webhooks func(_ context.Context, _ v1alpha1.PolicySpec, secrets []client.ObjectKey) (
		[]admissionregistrationv1.ValidatingWebhook, []admissionregistrationv1.MutatingWebhook, error)
	// Secrets returns the payload Secrets to guard, given those that the stored configuration lists.
	Secrets  func(ctx context.Context, stored []client.ObjectKey) []client.ObjectKey
	CABundle func() []byte
	// InjectCAFrom is the NAMESPACE/NAME of cert-manager's Certificate, if any.
	InjectCAFrom string
	// Owner is a ClusterRole with which the garbage collector is to delete them, if any.
	Owner string
}

// Add adds the reconciler.
func Add(mgr manager.Manager, server *controller.Server, config Config) error {
	enqueue := controller.Enqueue(v1alpha1.ConfigurationName)
	return builder.ControllerManagedBy(mgr).
		Named("registration").
		WithOptions(controller.Options(1)).
		Watches(&admissionregistrationv1.ValidatingWebhookConfiguration{}, enqueue).
		Watches(&admissionregistrationv1.MutatingWebhookConfiguration{}, enqueue).
		Watches(&v1alpha1.HealthGatePolicy{}, enqueue).
		WatchesRawSource(controller.AtStart(v1alpha1.ConfigurationName)).
		Complete(&reconciler{server, config})
}

type reconciler struct {
	*controller.Server
	config Config
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	policy, err := r.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	name := metav1.ObjectMeta{Name: v1alpha1.ConfigurationName}
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: name}
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: name}
	if policy.Mode == v1alpha1.ModeOff {
		metrics.PayloadSecrets.Reset() // Nothing updates it now, so its alert would never end.
		return reconcile.Result{}, errors.Join(r.remove(ctx, validating), r.remove(ctx, mutating))
	}

	listed, err := r.listedSecrets(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	validatingHooks, mutatingHooks, err := r.config.Webhooks(ctx, policy.PolicySpec, r.config.Secrets(ctx, listed))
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
	// Neither a new API, a new CA nor a change of the Secrets causes an event.
	return reconcile.Result{RequeueAfter: controller.RediscoverEvery}, nil
}

func (r *reconciler) listedSecrets(ctx context.Context) (listed []client.ObjectKey, _ error) {
	stored, err := lookup.Get[admissionregistrationv1.ValidatingWebhookConfiguration](ctx, r.Client, "", v1alpha1.ConfigurationName)
	if stored == nil {
		return nil, err
	}
	for _, webhook := range stored.Webhooks {
		for _, condition := range webhook.MatchConditions {
			listed = append(listed, match.NamesIn(condition)...)
		}
	}
	return listed, nil
}

func (r *reconciler) ensure(ctx context.Context, obj client.Object, set func()) error {
	result, err := controllerutil.CreateOrUpdate(ctx, r.Client, obj, func() error {
		injectFrom, annotations := r.config.InjectCAFrom, obj.GetAnnotations()
		if delete(annotations, certmanagerv1.WantInjectAnnotation); injectFrom != "" {
			obj.SetAnnotations(labels.Merge(annotations, labels.Set{certmanagerv1.WantInjectAnnotation: injectFrom}))
		}
		replaceWebhooks(obj, set, r.config.CABundle(), injectFrom != "", time.Now())
		return r.setOwner(ctx, obj)
	})
	if err == nil && result != controllerutil.OperationResultNone {
		log.FromContext(ctx).Info("Registered webhooks", "result", result)
	}
	// The cache has yet to show an earlier write, whose event will cause another reconciliation.
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreAlreadyExists(err)
}

// setOwner sees to it that no webhook outlives the installation, however that is removed.
func (r *reconciler) setOwner(ctx context.Context, obj client.Object) error {
	owner := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: r.config.Owner}}
	if owned, err := controllerutil.HasOwnerReference(obj.GetOwnerReferences(), owner, lookup.Scheme); owned || err != nil || owner.Name == "" {
		return err
	}
	if err := r.Direct.Get(ctx, client.ObjectKeyFromObject(owner), owner); err != nil {
		return fmt.Errorf("reading the owner of the webhook configurations: %w", err)
	}
	return controllerutil.SetOwnerReference(owner, obj, lookup.Scheme)
}

func (r *reconciler) remove(ctx context.Context, obj client.Object) error {
	if err := r.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("Removing webhooks, because the policy's mode is off")
	return client.IgnoreNotFound(r.Client.Delete(ctx, obj))
}
