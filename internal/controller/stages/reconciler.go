// Package stages keeps the policy's status.versions, from which every replica tells what a stage waits for.
package stages

import (
	"context"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/stages"
)

// Add starts the reconciler once the cluster serves Shoots.
func Add(mgr manager.Manager, server *controller.Server, apis *controller.APIs) {
	apis.When(kinds.Shoot, func(context.Context) error {
		// Maintenance is not held to a version until it is on record, so a change of a profile cannot wait for the next round.
		return builder.ControllerManagedBy(mgr).Named("stages").WithOptions(controller.Options(1)).
			For(&v1alpha1.HealthGatePolicy{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Watches(&gardencorev1beta1.CloudProfile{}, controller.Enqueue(v1alpha1.PolicyName)).
			Complete(&reconciler{Server: server, now: time.Now})
	})
}

// reconciler works in rounds, since thousands of Shoots change all the time and a soak takes hours.
type reconciler struct {
	*controller.Server
	now func() time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	stored, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, r.Cache, "", v1alpha1.PolicyName)
	if stored == nil {
		return reconcile.Result{}, err
	}
	// The policy is read a second time for its compiled form. If that one is newer, the write below conflicts.
	current, err := r.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if current.Mode == v1alpha1.ModeOff {
		metrics.StagedVersions.Reset()
		return reconcile.Result{}, nil
	}

	updated := r.Policies.Remember(stored).DeepCopy()
	if len(current.Stages()) == 0 {
		metrics.StagedVersions.Reset()
		updated.Status.Versions = nil
		meta.RemoveStatusCondition(&updated.Status.Conditions, v1alpha1.ConditionStagesComplete)
		if equality.Semantic.DeepEqual(stored.Status, updated.Status) {
			return reconcile.Result{}, nil
		}
	} else if err := r.advance(ctx, current, updated); err != nil {
		return reconcile.Result{}, err
	}
	next := reconcile.Result{RequeueAfter: releases.LookEvery(&current.PolicySpec)}
	if equality.Semantic.DeepEqual(stored.Status, updated.Status) {
		return next, nil
	}
	if err := r.Client.Status().Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
		if err = controller.IgnoreOutdated(err); err != nil {
			return reconcile.Result{}, err
		}
		// A change of the status alone starts no reconciliation.
		return reconcile.Result{RequeueAfter: 100 * time.Millisecond}, nil
	}
	r.announceStops(current, updated)
	return next, nil
}

// advance brings the versions, the condition and the metric up to date.
func (r *reconciler) advance(ctx context.Context, current *policy.Policy, updated *v1alpha1.HealthGatePolicy) error {
	var profiles gardencorev1beta1.CloudProfileList
	var shoots gardencorev1beta1.ShootList
	for _, list := range []client.ObjectList{&profiles, &shoots} {
		if err := r.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
	}
	env := r.Env(current)
	env.Now = r.now()
	var offered []v1alpha1.ReleaseID
	for i := range profiles.Items {
		offered = append(offered, shoot.OfferedBy(&profiles.Items[i].Spec, env.Now)...)
	}
	var witnesses []stages.Witness
	for i := range shoots.Items {
		if witness, isOne := shoot.AsWitness(ctx, env, &shoots.Items[i]); isOne {
			witnesses = append(witnesses, witness)
		}
	}
	versions, unlisted := stages.Advance(current, offered, witnesses, env.Now)
	updated.Status.Versions = versions

	complete := metav1.Condition{
		Type: v1alpha1.ConditionStagesComplete, Status: metav1.ConditionTrue, ObservedGeneration: updated.Generation,
		Reason: "AllListed", Message: "There is room for every version.",
	}
	if unlisted > 0 {
		complete.Status, complete.Reason = metav1.ConditionFalse, "BoundReached"
		complete.Message = fmt.Sprintf("The CloudProfiles offer %d versions more than the %d that can be listed. Those pass the stages with a warning.", unlisted, stages.MostVersions)
	}
	meta.SetStatusCondition(&updated.Status.Conditions, complete)
	count(current, versions, unlisted, env.Now)
	return nil
}

// count goes by what the last stage waits for.
func count(current *policy.Policy, versions []v1alpha1.StagedVersion, unlisted int, now time.Time) {
	causes := map[stages.Cause]float64{}
	for _, version := range versions {
		if stages.IsUnderWay(current, version, now) {
			causes[stages.WaitOf(current, version, len(current.Stages())-1, now).Cause]++
		}
	}
	metrics.StagedVersions.WithLabelValues("waiting").Set(causes[stages.Unproven] + causes[stages.Soaking])
	metrics.StagedVersions.WithLabelValues("stopped").Set(causes[stages.Stopped])
	metrics.StagedVersions.WithLabelValues("unlisted").Set(float64(unlisted))
}

// announceStops tells operators of each version that has just broken a stage, since they must act before maxWait.
func (r *reconciler) announceStops(before *policy.Policy, updated *v1alpha1.HealthGatePolicy) {
	for _, version := range updated.Status.Versions {
		for _, progress := range version.Stages {
			if !stages.IsStopped(progress) {
				continue
			}
			if earlier, _ := stages.Find(before, version.ReleaseID); !stages.IsStopped(stages.ProgressIn(earlier, progress.Name)) {
				r.Recorder.Eventf(updated, nil, corev1.EventTypeWarning, "VersionStopped", releases.Name(version.ReleaseID),
					"%s on the provider %q broke Shoots in the stage %q. Later stages get it at %s, unless it is held, blocked or withdrawn by then.",
					releases.Describe(v1alpha1.ReleaseRecord{ReleaseID: version.ReleaseID}), version.Provider, progress.Name, stages.Deadline(before, version).UTC().Format(time.RFC3339))
			}
		}
	}
}
