package policy

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/policy"
)

// restoreAfter leaves whoever has deleted the policy the time to create the next, as "kubectl replace --force" does.
const restoreAfter = time.Minute

// rememberEveryVersion is for all replicas. One that gets no request never reads the policy, and would not know what a
// deleted one said.
func rememberEveryVersion(ctx context.Context, informers cache.Informers, source *policy.Source) error {
	informer, err := informers.GetInformer(ctx, &v1alpha1.HealthGatePolicy{})
	if err != nil {
		return err
	}
	remember := func(obj any) { source.Remember(obj.(*v1alpha1.HealthGatePolicy)) }
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: remember, UpdateFunc: func(_, updated any) { remember(updated) }})
	return err
}

// missingGauge tells on every replica whether the policy is deleted.
func missingGauge(source *policy.Source) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: metrics.PolicyMissing.Name, Help: metrics.PolicyMissing.Help}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if _, deleted, _ := source.Last(ctx); deleted {
			return 1
		}
		return 0
	})
}

// createFirst makes the policy of a new installation. The CRD fills in the defaults.
func (r *reconciler) createFirst(ctx context.Context) error {
	return client.IgnoreAlreadyExists(r.Client.Create(ctx, &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}))
}

// restore creates a deleted policy anew, once this leader has missed it for a minute.
func (r *reconciler) restore(ctx context.Context, deleted *v1alpha1.HealthGatePolicy) (reconcile.Result, error) {
	restored := withSpecInForce(deleted)
	if r.missedSince.IsZero() || r.missed != deleted.UID {
		r.missed, r.missedSince = deleted.UID, time.Now()
		log.FromContext(ctx).Info("The policy was deleted, and its last spec stays in force", "mode", restored.Spec.Mode, "restoreAfter", restoreAfter.String())
		r.Recorder.Eventf(deleted, nil, corev1.EventTypeWarning, "PolicyDeleted", "Restore",
			"The last spec, with the mode %q, stays in force. It is restored in a minute, unless a new policy is created.", restored.Spec.Mode)
	}
	if left := restoreAfter - time.Since(r.missedSince); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	if err := r.Client.Create(ctx, restored); err != nil {
		return reconcile.Result{}, client.IgnoreAlreadyExists(err)
	}
	r.Recorder.Eventf(restored, nil, corev1.EventTypeNormal, "PolicyRestored", "Restore", "The deleted policy is back with its last spec, and the mode %q.", restored.Spec.Mode)
	return reconcile.Result{}, nil
}

// withSpecInForce returns a policy to create in the place of a stored one. A spec that does not compile would be
// refused. The labels and annotations let Helm and kubectl go on managing it.
func withSpecInForce(stored *v1alpha1.HealthGatePolicy) *v1alpha1.HealthGatePolicy {
	return (&v1alpha1.HealthGatePolicy{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName, Labels: stored.Labels, Annotations: stored.Annotations},
		Spec:       policy.InForce(stored).PolicySpec,
	}).DeepCopy()
}
