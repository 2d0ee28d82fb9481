// Package retry has gardenlet try again with the Shoots that have failed on a verdict, once that verdict has ended. It
// compares each failed Shoot with the verdicts as they are now, and so need not have seen one end.
package retry

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/text"
)

const (
	// mostRetries is how many a Shoot gets until it has succeeded. A hold that only its seed knows seems ended to the garden.
	mostRetries = 3
	// restFor is how long a Shoot is left alone after the API server has refused a write to it.
	restFor = 10 * time.Minute
)

// Add starts the reconciler once the cluster serves Shoots.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs) {
	apis.When(kinds.Shoot, func(context.Context) error {
		// An increase shows only if the series starts at zero.
		metrics.ShootRetries.WithLabelValues("started")
		metrics.ShootRetries.WithLabelValues("refused")
		return builder.ControllerManagedBy(mgr).Named("retry").WithOptions(controller.Options(1)).
			For(&v1alpha1.HealthGatePolicy{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesRawSource(controller.AtStart(v1alpha1.PolicyName)).
			Complete(newReconciler(server))
	})
}

// reconciler works in rounds over all Shoots, since they share the slots.
type reconciler struct {
	*controller.Server
	now func() time.Time
	// slots is nil before the first round.
	slots   slots
	refused map[client.ObjectKey]time.Time
}

func newReconciler(server *controller.Server) *reconciler {
	return &reconciler{Server: server, now: time.Now, refused: map[client.ObjectKey]time.Time{}}
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	current, err := r.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if current.Mode == v1alpha1.ModeOff {
		metrics.FailedShoots.Reset()
		return reconcile.Result{}, nil
	}
	var shoots gardencorev1beta1.ShootList
	if err := r.Cache.List(ctx, &shoots, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	holds, err := readHolds(ctx, r.Cache, current.Releases)
	if err != nil {
		return reconcile.Result{}, err
	}
	now := r.now()
	if r.slots == nil {
		r.slots = slotsOf(shoots.Items, now)
	}
	r.slots = r.slots.stillTaken(shoots.Items, now)
	maps.DeleteFunc(r.refused, func(_ client.ObjectKey, at time.Time) bool { return now.Sub(at) >= restFor })

	for i := range shoots.Items {
		r.forgetRetries(ctx, &shoots.Items[i])
	}
	for _, shoot := range due(shoots.Items, holds) {
		if _, rests := r.refused[client.ObjectKeyFromObject(shoot)]; !rests && r.slots.haveRoomFor(shoot.Namespace) {
			r.retry(ctx, shoot)
		}
	}
	return reconcile.Result{RequeueAfter: releases.LookEvery(&current.PolicySpec)}, nil
}

// due returns the Shoots to retry: first those that have had the fewest retries, and then those that failed first.
func due(shoots []gardencorev1beta1.Shoot, holds holds) (found []*gardencorev1beta1.Shoot) {
	var held, left float64
	for i := range shoots {
		shoot := &shoots[i]
		switch denials := denialsOf(shoot); {
		case len(denials) == 0:
		case slices.ContainsFunc(denials, func(d denial) bool { return holds.stand(d, shoot) }):
			held++
		case noteOn(shoot).made(shoot) >= mostRetries, shoot.Annotations[v1beta1constants.GardenerOperation] != "":
			left++
		default:
			found = append(found, shoot)
		}
	}
	metrics.FailedShoots.WithLabelValues("held").Set(held)
	metrics.FailedShoots.WithLabelValues("left").Set(left)
	metrics.FailedShoots.WithLabelValues("due").Set(float64(len(found)))
	slices.SortFunc(found, func(a, b *gardencorev1beta1.Shoot) int {
		return cmp.Or(cmp.Compare(noteOn(a).made(a), noteOn(b).made(b)), a.Status.LastOperation.LastUpdateTime.Compare(b.Status.LastOperation.LastUpdateTime.Time))
	})
	return found
}

// retry makes two writes, because healthgate may write nothing but the operation to a Shoot's main resource. Both name
// the resourceVersion, so neither lands on a Shoot that has got another operation, or is no longer failed.
func (r *reconciler) retry(ctx context.Context, cached *gardencorev1beta1.Shoot) {
	shoot, n := cached.DeepCopy(), note{At: metav1.NewTime(r.now()), Generation: cached.Generation, Count: noteOn(cached).made(cached) + 1}
	encoded, _ := json.Marshal(n) // It has only times and numbers.
	err := r.Client.Status().Patch(ctx, shoot, annotate(shoot, v1alpha1.AnnotationRetried, string(encoded)))
	if err == nil {
		err = r.Client.Patch(ctx, shoot, annotate(shoot, v1beta1constants.GardenerOperation, v1beta1constants.ShootOperationRetry))
	}
	if err == nil {
		r.slots[client.ObjectKeyFromObject(cached)] = n
		metrics.ShootRetries.WithLabelValues("started").Inc()
		r.Recorder.Eventf(cached, nil, corev1.EventTypeNormal, "ShootRetried", "Retry",
			"The garden knows of no more hold on what this Shoot has failed on. This is retry %d of at most %d.", n.Count, mostRetries)
	} else if r.isRefusal(ctx, cached, err) {
		metrics.ShootRetries.WithLabelValues("refused").Inc()
		r.Recorder.Eventf(cached, nil, corev1.EventTypeWarning, "ShootNotRetried", "Retry",
			"The hold that this Shoot has failed on has ended, but it could not be retried: %s. Annotate it with gardener.cloud/operation=retry.", text.Cause(err))
	}
}

// forgetRetries removes the note from a Shoot that has succeeded since.
func (r *reconciler) forgetRetries(ctx context.Context, cached *gardencorev1beta1.Shoot) {
	_, hasNote := cached.Annotations[v1alpha1.AnnotationRetried]
	_, rests := r.refused[client.ObjectKeyFromObject(cached)]
	if op := cached.Status.LastOperation; hasNote && !rests && op != nil && op.State == gardencorev1beta1.LastOperationStateSucceeded && cached.Status.ObservedGeneration == cached.Generation {
		shoot := cached.DeepCopy()
		r.isRefusal(ctx, cached, r.Client.Status().Patch(ctx, shoot, annotate(shoot, v1alpha1.AnnotationRetried, "")))
	}
}

// isRefusal reports whether a write has failed in a way that the next round would not cure, and then lets the Shoot rest.
func (r *reconciler) isRefusal(ctx context.Context, shoot *gardencorev1beta1.Shoot, err error) bool {
	if controller.IgnoreOutdated(err) == nil || ctx.Err() != nil {
		return false
	}
	key := client.ObjectKeyFromObject(shoot)
	log.FromContext(ctx).Error(err, "Could not annotate a Shoot", "shoot", key)
	r.refused[key] = r.now()
	return true
}

// annotate sets an annotation, or removes it if the value is empty, and returns the patch that does the same.
func annotate(shoot *gardencorev1beta1.Shoot, key, value string) client.Patch {
	patch := client.MergeFromWithOptions(shoot.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if metav1.SetMetaDataAnnotation(&shoot.ObjectMeta, key, value); value == "" {
		delete(shoot.Annotations, key)
	}
	return patch
}
