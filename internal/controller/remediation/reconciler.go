// Package remediation pauses the health checks of machines while their cluster upgrades, and resumes them afterwards.
package remediation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/remediation"
)

// reconciler keeps one platform's pauses. A request names a namespace, and one cluster in it or else none for all. It
// watches only metadata, and reads whole objects from the API server whenever there may be something to do.
type reconciler struct {
	*controller.Server
	status   *Status
	platform *remediation.Platform
	version  string
}

func (r *reconciler) kind(target remediation.Target) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.platform.Group, Version: r.version, Kind: target.Kind}
}

func (r *reconciler) cachedTargets(ctx context.Context, namespace string) []metav1.PartialObjectMetadata {
	var targets []metav1.PartialObjectMetadata
	for _, target := range r.platform.Targets {
		// The error can be dropped: once the kind's cache has synced, each of its objects causes an event.
		objects, _ := listMetadata(ctx, r.Cache, r.kind(target), namespace)
		targets = append(targets, objects...)
	}
	return targets
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	current, err := r.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	enabled, subject := r.platform.Enabled(current.PolicySpec), r.platform.Name+"/"+request.Namespace
	if !slices.ContainsFunc(r.cachedTargets(ctx, request.Namespace), func(target metav1.PartialObjectMetadata) bool {
		return enabled || remediation.MayBeHeld(&target)
	}) {
		r.status.Report(subject, nil)
		return reconcile.Result{}, nil
	}
	scopes, err := r.platform.Scopes(ctx, r.Direct, r.version, request.Namespace, nil)
	if err != nil {
		r.status.Report(subject, err)
		return reconcile.Result{}, err
	}

	var writeErrs []error
	problems, after := map[string]error{}, current.SyncPeriod.Duration
	for _, scope := range scopes {
		if request.Name != "" && request.Name != scope.Cluster {
			continue
		}
		plan := scope.Plan(ctx, current.PolicySpec, time.Now())
		err := r.apply(ctx, plan)
		writeErrs, problems[scope.Cluster] = append(writeErrs, err), errors.Join(plan.Err, plan.MachinesErr, err)
		if valid, limited := plan.ValidFor(); limited {
			after = min(after, valid)
		}
	}
	r.status.reportClusters(subject, request.Name, problems)
	if err := errors.Join(writeErrs...); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

func (r *reconciler) apply(ctx context.Context, plan remediation.Plan) error {
	var errs []error
	for _, target := range plan.Objects {
		wanted, step := plan.Apply(target, nil)
		if equality.Semantic.DeepEqual(target.Object, wanted.Object) {
			continue
		}
		switch err := r.Client.Patch(ctx, wanted, client.MergeFromWithOptions(target, client.MergeFromWithOptimisticLock{})); {
		case apierrors.IsConflict(err), apierrors.IsNotFound(err):
			// The change causes another reconciliation. Leave the other targets to it, since a MachineSet must not be
			// written before its MachineDeployment.
			return errors.Join(errs...)
		case err != nil:
			errs = append(errs, fmt.Errorf("writing %s %q: %w", target.GetKind(), target.GetName(), err))
		case step != "":
			r.announce(wanted, step)
		}
	}
	if plan.Upgrade.Remember != nil {
		errs = append(errs, client.IgnoreNotFound(plan.Upgrade.Remember(ctx, r.Client)))
	}
	return errors.Join(errs...)
}

func changesOf(platform *remediation.Platform, step remediation.Step) prometheus.Counter {
	return metrics.PauseChanges.WithLabelValues(platform.Name, strings.ToLower(string(step)))
}

func (r *reconciler) announce(target *unstructured.Unstructured, step remediation.Step) {
	changesOf(r.platform, step).Inc()
	record, _ := remediation.RecordOn(target)
	switch step {
	case remediation.Paused:
		r.Recorder.Eventf(target, nil, corev1.EventTypeNormal, "RemediationPaused", "Pause", "Paused for the upgrade: %.900s", record.Upgrade)
	case remediation.Resumed:
		r.Recorder.Eventf(target, nil, corev1.EventTypeNormal, "RemediationResumed", "Resume", "The pause is lifted")
	case remediation.Expired:
		r.Recorder.Eventf(target, nil, corev1.EventTypeWarning, "RemediationPauseExpired", "Resume",
			"The pause is lifted after maxPause, although the upgrade has not ended: %.900s", record.Upgrade)
	case remediation.Yielded:
		r.Recorder.Eventf(target, nil, corev1.EventTypeWarning, "RemediationPauseYielded", "Resume",
			"Remediation is on until Machine %q is back or replaced, since it would stall the upgrade: %.600s", record.YieldsTo, record.Upgrade)
	}
}
