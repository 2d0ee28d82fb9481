package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/remediation"
)

var pauseSteps = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "healthgate_pause_changes_total", Help: "Objects whose remediation was paused, resumed, or resumed because the pause expired.",
}, []string{"platform", "change"})

// pauser keeps one platform's pauses. A request names a namespace, and a cluster in it or else all. It watches only
// metadata, and reads the current state whenever there may be something to do.
type pauser struct {
	*set
	platform *remediation.Platform
	version  string
}

func (s *set) awaitPlatform(platform *remediation.Platform) {
	for _, step := range []remediation.Step{remediation.Paused, remediation.Resumed, remediation.Expired} {
		pauseSteps.WithLabelValues(platform.Name, strings.ToLower(string(step))) // Prometheus sees no increase from nothing.
	}
	started := false
	for _, version := range platform.Versions {
		p := pauser{s, platform, version}
		s.when(p.kind(platform.Targets[0]), func(context.Context) (err error) {
			if !started {
				err = p.add()
				started = err == nil
			}
			return err
		})
	}
}

func (p pauser) kind(target remediation.Target) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: p.platform.Group, Version: p.version, Kind: target.Kind}
}

func metadataOf(gvk schema.GroupVersionKind) client.Object {
	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(gvk)
	return obj
}

func (p pauser) add() error {
	controller, err := builder.ControllerManagedBy(p.mgr).
		Named("pauses-"+p.platform.Name).
		WithOptions(controllerOptions(4)).
		Watches(&v1alpha1.HealthGatePolicy{}, handler.EnqueueRequestsFromMapFunc(p.affected), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Build(p)
	if err != nil {
		return err
	}
	watch := func(gvk schema.GroupVersionKind, then func()) {
		p.when(gvk, func(context.Context) error {
			then()
			return controller.Watch(source.Kind(p.mgr.GetCache(), metadataOf(gvk), handler.EnqueueRequestsFromMapFunc(p.affected)))
		})
	}
	for _, target := range p.platform.Targets {
		watch(p.kind(target), func() { p.board.follow(p.kind(target)) })
	}
	for _, gvk := range p.platform.Sources {
		gvk.Version = cmp.Or(gvk.Version, p.version)
		watch(gvk, func() {})
	}
	if p.platform == remediation.OpenShift {
		return p.addManaged()
	}
	return nil
}

// affected maps any watched object to the scopes that it may bear on.
func (p pauser) affected(ctx context.Context, obj client.Object) []reconcile.Request {
	namespace, cluster := obj.GetNamespace(), obj.GetLabels()[remediation.ClusterNameLabel]
	if _, isPolicy := obj.(*v1alpha1.HealthGatePolicy); namespace == "" && !isPolicy && p.platform == remediation.Gardener {
		namespace = obj.GetName()
	}
	if p.platform != remediation.ClusterAPI {
		cluster = ""
	}
	if namespace != "" {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: cluster}}}
	}
	var requests []reconcile.Request
	for _, target := range p.cachedTargets(ctx, "") {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: target.Namespace}})
	}
	return requests
}

func (p pauser) cachedTargets(ctx context.Context, namespace string) []metav1.PartialObjectMetadata {
	var targets []metav1.PartialObjectMetadata
	for _, target := range p.platform.Targets {
		// A kind that cannot be listed yet brings an event for each of its objects once it can.
		objects, _ := p.cachedMetadata(ctx, p.kind(target), namespace)
		targets = append(targets, objects...)
	}
	return targets
}

func (s *set) cachedMetadata(ctx context.Context, gvk schema.GroupVersionKind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	err := s.mgr.GetCache().List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func (p pauser) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	current, err := p.Policies.Current(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	enabled, subject := p.platform.Enabled(current.PolicySpec), p.platform.Name+"/"+request.Namespace
	// The policy's status lists the pauses from the cache, which has changed if this request comes from a target.
	defer p.board.changed()
	if !slices.ContainsFunc(p.cachedTargets(ctx, request.Namespace), func(target metav1.PartialObjectMetadata) bool {
		return enabled || remediation.MayBeHeld(&target)
	}) {
		p.board.report(subject, "", nil)
		return reconcile.Result{}, nil
	}
	scopes, err := p.platform.Scopes(ctx, p.Direct, p.version, request.Namespace, nil)
	if err != nil {
		p.board.report(subject, "", map[string]error{"": err})
		return reconcile.Result{}, err
	}

	var writeErrs []error
	problems, after := map[string]error{}, current.SyncPeriod.Duration
	for _, scope := range scopes {
		if request.Name != "" && request.Name != scope.Cluster {
			continue
		}
		plan := scope.Plan(ctx, current.PolicySpec, time.Now())
		err := p.carryOut(ctx, plan)
		writeErrs, problems[scope.Cluster] = append(writeErrs, err), errors.Join(plan.Err, err)
		if at := plan.Expires(); !at.IsZero() {
			after = min(after, max(time.Until(at), time.Millisecond))
		}
	}
	p.board.report(subject, request.Name, problems)
	if err := errors.Join(writeErrs...); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

func (p pauser) carryOut(ctx context.Context, plan remediation.Plan) error {
	var errs []error
	for _, target := range plan.Objects {
		wanted, step := plan.Apply(target, nil)
		if equality.Semantic.DeepEqual(target.Object, wanted.Object) {
			continue
		}
		switch err := p.client.Patch(ctx, wanted, client.MergeFromWithOptions(target, client.MergeFromWithOptimisticLock{})); {
		case apierrors.IsConflict(err), apierrors.IsNotFound(err):
			// Its event brings us back. The rest must wait, since a MachineSet follows its MachineDeployment.
			return errors.Join(errs...)
		case err != nil:
			errs = append(errs, fmt.Errorf("writing %s %q: %w", target.GetKind(), target.GetName(), err))
		case step != "":
			p.announce(wanted, step)
		}
	}
	if plan.Upgrade.Remember != nil {
		errs = append(errs, client.IgnoreNotFound(plan.Upgrade.Remember(ctx, p.client)))
	}
	return errors.Join(errs...)
}

func (p pauser) announce(target *unstructured.Unstructured, step remediation.Step) {
	pauseSteps.WithLabelValues(p.platform.Name, strings.ToLower(string(step))).Inc()
	record, _ := remediation.RecordOn(target)
	switch step {
	case remediation.Paused:
		p.recorder.Eventf(target, nil, corev1.EventTypeNormal, "RemediationPaused", "Pause", "Paused for the upgrade: %.900s", record.Upgrade)
	case remediation.Resumed:
		p.recorder.Eventf(target, nil, corev1.EventTypeNormal, "RemediationResumed", "Resume", "The pause is lifted")
	case remediation.Expired:
		p.recorder.Eventf(target, nil, corev1.EventTypeWarning, "RemediationPauseExpired", "Resume",
			"The pause is lifted after maxPause, although the upgrade has not ended: %.900s", record.Upgrade)
	}
}
