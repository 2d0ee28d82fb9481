// Package secrets finds the payload Secrets that can be edited in place, for the webhook that guards them. healthgate may
// neither list nor watch Secrets, so it follows the ManagedResources and reads each Secret that they reference.
package secrets

import (
	"context"
	"regexp"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/text"
)

const (
	// settle lets the events of one rollout lead to one read.
	settle = time.Second
	// retryAfter is for a Secret that is missing, could not be read, or has had to wait for its turn.
	retryAfter = 30 * time.Second
)

// hashNamed matches the names of Gardener's immutable Secrets. A seed has thousands, so they are read at a low rate.
// They are read at all because the name proves nothing: a date looks the same.
var hashNamed = regexp.MustCompile(`-[0-9a-f]{8}$`)

// Add starts the reconciler once the cluster serves ManagedResources, and returns the list that it keeps.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs) *List {
	const readsPerSecond, burst = 10, 300
	r := &reconciler{Server: server, list: &List{now: time.Now}, slowReads: flowcontrol.NewTokenBucketRateLimiter(readsPerSecond, burst)}
	if kind := managedresource.Kind; server.Roles.Has(kind.Role) {
		apis.When(kind.GVK, func(context.Context) error {
			return builder.ControllerManagedBy(mgr).
				Named("secrets").
				WithOptions(controller.Options(1)).
				Watches(kind.New(), enqueueNamespace).
				WatchesRawSource(controller.AtStart("")).
				Complete(r)
		})
	}
	return r.list
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func enqueue(q queue, mr client.Object) {
	q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: mr.GetNamespace()}}, settle)
}

var enqueueNamespace = handler.Funcs{
	CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(q, e.Object) },
	UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { enqueue(q, e.ObjectNew) },
	DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { enqueue(q, e.Object) },
}

type reconciler struct {
	*controller.Server
	list      *List
	slowReads flowcontrol.PassiveRateLimiter
}

// Reconcile takes the name of a namespace. The empty one stands for all, and only notes what is referenced.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, _ error) {
	namespace := request.Name
	referenced, err := r.references(ctx, namespace)
	if err != nil {
		return result, err
	}
	if namespace == "" {
		r.list.start(referenced)
		return result, nil
	}
	for _, key := range r.list.follow(namespace, referenced[namespace]) {
		if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
			r.list.note(key, immutable) // No Secret can have that name, so none will be edited.
			continue
		}
		if hashNamed.MatchString(key.Name) && !r.slowReads.TryAccept() {
			result.RequeueAfter = retryAfter
			continue
		}
		switch secret, err := r.Cluster.Secret(ctx, key.Namespace, key.Name); {
		case err != nil:
			log.FromContext(ctx).Info("Could not tell whether a payload Secret is mutable", "secret", key, "cause", text.Cause(err))
			result.RequeueAfter = retryAfter
		case secret == nil:
			r.list.note(key, missing)
			result.RequeueAfter = retryAfter
		case ptr.Deref(secret.Immutable, false):
			r.list.note(key, immutable)
		default:
			r.list.note(key, mutable)
		}
	}
	return result, nil
}

// references returns the referenced Secrets by namespace, each with the last time at which it was applied anew. That is
// the only sign that a Secret has been created, or replaced by another of the same name.
func (r *reconciler) references(ctx context.Context, namespace string) (map[string]applyTimes, error) {
	objects, err := guard.List(ctx, r.Cache, managedresource.Kind.NewList(), client.InNamespace(namespace))
	referenced := map[string]applyTimes{}
	for _, obj := range objects {
		mr := obj.(*resourcesv1alpha1.ManagedResource)
		applied := health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied).LastTransitionTime.Unix()
		for _, ref := range managedresource.JudgedSecrets(mr, r.Own) {
			if referenced[mr.Namespace] == nil {
				referenced[mr.Namespace] = applyTimes{}
			}
			referenced[mr.Namespace][ref.Name] = max(referenced[mr.Namespace][ref.Name], applied, mr.CreationTimestamp.Unix())
		}
	}
	return referenced, err
}
