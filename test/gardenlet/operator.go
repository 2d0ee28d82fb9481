package gardenlet

import (
	"context"
	"errors"
	"time"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/extensions"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// operator is gardenlet's controller "shoot". It creates, reconciles and deletes.
type operator struct {
	client                                      client.Client
	controlPlane, operatingSystemConfig, worker Step
	retryDuration, syncPeriod                   time.Duration
}

// addTo sets no rate limiter, as gardenlet sets none. The default one retries after 5 ms × 2ⁿ, and at most 1000 s.
// Only a new generation cuts that wait short, and an annotation makes none.
func (r *operator) addTo(mgr manager.Manager, concurrency int) error {
	deletionResetsBackoff := handler.Funcs{
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			if e.ObjectOld.GetDeletionTimestamp() == nil && e.ObjectNew.GetDeletionTimestamp() != nil {
				queue.Forget(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(e.ObjectNew)})
			}
		},
	}
	return builder.ControllerManagedBy(mgr).Named("shoot").
		For(&gardencorev1beta1.Shoot{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&gardencorev1beta1.Shoot{}, deletionResetsBackoff).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrency}).
		Complete(r)
}

// seedRetryInterval is how often a Shoot that waits for its seed looks again.
const seedRetryInterval = 15 * time.Second

func (r *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	shoot := &gardencorev1beta1.Shoot{}
	if err := r.client.Get(ctx, request.NamespacedName, shoot); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !controllerutil.ContainsFinalizer(shoot, gardencorev1beta1.GardenerName) {
		if shoot.DeletionTimestamp != nil {
			return reconcile.Result{}, nil
		}
		if err := controllerutils.AddFinalizers(ctx, r.client, shoot, gardencorev1beta1.GardenerName); err != nil {
			return reconcile.Result{}, err
		}
	}
	if gardenerutils.IsShootFailedAndUpToDate(shoot) {
		return reconcile.Result{}, r.syncCluster(ctx, shoot)
	}

	operationType := helper.ComputeOperationType(shoot.ObjectMeta, shoot.Status.LastOperation)
	if healthy, err := seedIsHealthy(ctx, r.client); err != nil {
		return reconcile.Result{}, err
	} else if !healthy {
		return reconcile.Result{RequeueAfter: seedRetryInterval}, r.reportWaitForSeed(ctx, shoot, operationType)
	}
	if err := r.operate(ctx, shoot, operationType); err != nil {
		return reconcile.Result{}, err
	}
	if operationType == gardencorev1beta1.LastOperationTypeDelete {
		return reconcile.Result{}, r.release(ctx, shoot)
	}
	return reconcile.Result{RequeueAfter: r.syncPeriod}, r.syncCluster(ctx, shoot)
}

// operate makes one attempt.
func (r *operator) operate(ctx context.Context, shoot *gardencorev1beta1.Shoot, operationType gardencorev1beta1.LastOperationType) error {
	if err := r.reportStart(ctx, shoot, operationType); err != nil {
		return err
	}
	if err := r.syncCluster(ctx, shoot); err != nil {
		return err
	}
	if failure := r.runFlow(ctx, shoot); failure != nil {
		return errors.Join(errors.New(failure.Description), r.reportFailure(ctx, shoot, failure))
	}
	return r.reportSuccess(ctx, shoot, operationType)
}

// syncCluster copies the whole Shoot into the seed.
func (r *operator) syncCluster(ctx context.Context, shoot *gardencorev1beta1.Shoot) error {
	profile, err := gardenerutils.GetCloudProfile(ctx, r.client, shoot)
	if err != nil {
		return err
	}
	return extensions.SyncClusterResourceToSeed(ctx, r.client, shoot.Status.TechnicalID, shoot, profile, nil)
}

// release ends a deletion.
func (r *operator) release(ctx context.Context, shoot *gardencorev1beta1.Shoot) error {
	cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: shoot.Status.TechnicalID}}
	if err := r.client.Delete(ctx, cluster); client.IgnoreNotFound(err) != nil {
		return err
	}
	return controllerutils.RemoveFinalizers(ctx, r.client, shoot, gardencorev1beta1.GardenerName)
}
