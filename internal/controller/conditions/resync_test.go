package conditions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/cached"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

const controlPlane, syncPeriod = "shoot--demo--a", 30 * time.Second

var deploymentKind = kinds.Deployment.WithVersion("v1")

// applied returns a ManagedResource that has applied one object of its own name to the seed, and is healthy by its status.
func applied(name string, gvk schema.GroupVersionKind) *resourcesv1alpha1.ManagedResource {
	mr := &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: controlPlane, Name: name}}
	mr.Spec.Class = new("seed")
	mr.Status.Conditions = []gardencorev1beta1.Condition{
		{Type: resourcesv1alpha1.ResourcesApplied, Status: gardencorev1beta1.ConditionTrue},
		{Type: resourcesv1alpha1.ResourcesHealthy, Status: gardencorev1beta1.ConditionTrue},
		{Type: resourcesv1alpha1.ResourcesProgressing, Status: gardencorev1beta1.ConditionFalse},
	}
	mr.Status.Resources = []resourcesv1alpha1.ObjectReference{{
		ObjectReference: corev1.ObjectReference{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespace: controlPlane, Name: name},
	}}
	return mr
}

func available(name string) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: controlPlane, Name: name, Labels: map[string]string{resourcesv1alpha1.ManagedBy: "gardener"}},
		Status:     appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1},
	}
}

// fakeShoot counts the requests that it gets.
type fakeShoot struct {
	client.Client
	listErr     error
	gets, lists atomic.Int32
}

func (s *fakeShoot) Connect(context.Context, string) (plan.Target, client.Reader, error) {
	return plan.Unreachable(plan.ErrUnknownTarget), s, nil
}

func (*fakeShoot) Disconnect(string) {}

func (s *fakeShoot) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.gets.Add(1)
	return s.Client.Get(ctx, key, into)
}

func (s *fakeShoot) ListManaged(ctx context.Context, _ schema.GroupVersionKind, namespace string) ([]runtime.Object, error) {
	s.lists.Add(1)
	var list appsv1.DeploymentList
	if err := errors.Join(s.listErr, s.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{resourcesv1alpha1.ManagedBy})); err != nil {
		return nil, err
	}
	return meta.ExtractList(&list)
}

func seedReconciler(f *controllertest.Fixture, shoot *fakeShoot) *reconciler {
	f.Cluster.Shoots = shoot
	return &reconciler{Server: f.Server, kind: &managedresource.Kind.Observed, limiter: f.Load.NewLimiter(), sharedShoots: cached.NewShoots(shoot)}
}

func TestOnlyWhatRestsOnWatchesSkipsResyncs(t *testing.T) {
	type resource = resourcesv1alpha1.ManagedResource
	vpa := schema.GroupVersionKind{Group: "autoscaling.k8s.io", Version: "v1", Kind: "VerticalPodAutoscaler"}
	for name, c := range map[string]struct {
		kind   schema.GroupVersionKind
		edit   func(*resource, *appsv1.Deployment)
		checks []v1alpha1.Check
		idle   bool
	}{
		"a healthy Deployment":    {kind: deploymentKind, idle: true},
		"a CronJob":               {kind: kinds.CronJob.WithVersion("v1"), idle: true},
		"no workload, in a shoot": {kind: kinds.ConfigMap.WithVersion("v1"), edit: func(mr *resource, _ *appsv1.Deployment) { mr.Spec.Class = nil }, idle: true},
		"a healthy VPA":           {kind: vpa, idle: true},
		"ignored": {kind: deploymentKind, idle: true, edit: func(mr *resource, _ *appsv1.Deployment) {
			mr.Annotations = map[string]string{resourcesv1alpha1.Ignore: "true"}
		}},

		"a VPA that must be read": {kind: vpa, edit: func(mr *resource, _ *appsv1.Deployment) { mr.Status.Conditions[1].Status = "False" }},
		"a custom resource":       {kind: controllertest.HealthChecks},
		"a kind without a watch":  {kind: kinds.Pod.WithVersion("v1")},
		"a workload in a shoot":   {kind: deploymentKind, edit: func(mr *resource, _ *appsv1.Deployment) { mr.Spec.Class = nil }},
		"an unknown class":        {kind: deploymentKind, edit: func(mr *resource, _ *appsv1.Deployment) { mr.Spec.Class = new("other") }},
		"not applied":             {kind: deploymentKind, edit: func(mr *resource, _ *appsv1.Deployment) { mr.Status.ObservedGeneration = -1 }},
		"a rollout":               {kind: deploymentKind, edit: func(_ *resource, d *appsv1.Deployment) { d.Status.UpdatedReplicas = 0 }},
		"a fault": {kind: deploymentKind, edit: func(_ *resource, d *appsv1.Deployment) {
			d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionFalse}}
		}},
		"a check": {kind: deploymentKind, checks: []v1alpha1.Check{{
			Name: "a", ConditionType: "Checked", AttachTo: v1alpha1.Attachment{Kind: "ManagedResource"}, ManagedResource: "a",
		}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				mr, deployment := applied("a", c.kind), available("a")
				if c.edit != nil {
					c.edit(mr, deployment)
				}
				object := metav1.ObjectMeta{Namespace: controlPlane, Name: "a"}
				f := controllertest.New(t, mr, deployment, &batchv1.CronJob{ObjectMeta: object}, &corev1.Pod{ObjectMeta: object, Status: corev1.PodStatus{Phase: corev1.PodSucceeded}})
				f.SetPolicy(v1alpha1.PolicySpec{Checks: c.checks})
				r := seedReconciler(f, &fakeShoot{Client: fake.NewFakeClient(available("a"))})

				// Follow the reconciler's own schedule, past its writes.
				var after time.Duration
				for range 8 {
					time.Sleep(after)
					result, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(mr)})
					f.Must(err)
					after = result.RequeueAfter
				}
				if c.idle && after != idlePeriod || !c.idle && (after <= 0 || after > syncPeriod) {
					t.Errorf("the next refresh is after %s", after)
				}
			})
		})
	}
}

func TestEachWatchedWorkloadWakesItsManagedResource(t *testing.T) {
	kind := managedresource.Kind
	for _, gvk := range guard.WatchedKinds {
		mr, changed := applied("a", gvk), lookup.New(gvk)
		kind.Strip(mr)
		changed.SetNamespace(controlPlane)
		changed.SetName("a")
		cache := fake.NewClientBuilder().WithScheme(lookup.Scheme).WithObjects(mr, applied("b", gvk))
		for name, index := range kind.Indexes {
			cache.WithIndex(kind.New(), name, index)
		}
		watch := kind.Watches[slices.IndexFunc(kind.Watches, func(w guard.Watch) bool { return w.GVK == gvk })]
		if keys, err := watch.Affected(t.Context(), cache.Build(), changed); err != nil || !slices.Equal(keys, []client.ObjectKey{client.ObjectKeyFromObject(mr)}) {
			t.Errorf("a %s wakes %v: %v", gvk.Kind, keys, err)
		}
	}
}

func TestAResyncReadsAShootsWorkloadsTogether(t *testing.T) {
	synctest.Test(t, aResyncReadsAShootsWorkloadsTogether)
}

func aResyncReadsAShootsWorkloadsTogether(t *testing.T) {
	const count = 10
	f, shoot := controllertest.New(t), &fakeShoot{Client: fake.NewFakeClient()}
	r := seedReconciler(f, shoot)
	var keys []client.ObjectKey
	for i := range count {
		mr := applied(fmt.Sprint("addon-", i), deploymentKind)
		mr.Spec.Class = nil
		status := mr.Status
		f.Must(errors.Join(f.API.Create(t.Context(), mr), shoot.Create(t.Context(), available(mr.Name))))
		mr.Status = status
		f.Must(f.API.Status().Update(t.Context(), mr))
		keys = append(keys, client.ObjectKeyFromObject(mr))
	}
	f.Reconcile(r, keys...)
	f.ExpectWrites("at first", 2*count)

	refreshAfter := func(wait time.Duration, when string, gets int32, writes int) {
		t.Helper()
		time.Sleep(wait)
		shoot.lists.Store(0)
		shoot.gets.Store(0)
		f.Reconcile(r, keys...)
		if shoot.lists.Load() != 1 || shoot.gets.Load() != gets {
			t.Errorf("%s: want one list and %d gets, got %d and %d", when, gets, shoot.lists.Load(), shoot.gets.Load())
		}
		f.ExpectWrites(when, writes)
	}
	time.Sleep(listOutlasted)
	moment := r.nextResync(keys[0], syncPeriod, false, time.Now())
	if other := r.nextResync(keys[1], syncPeriod, false, time.Now()); other != moment {
		t.Errorf("one namespace has the moments %s and %s", moment, other)
	}
	refreshAfter(moment, "at rest", 0, 0)

	shoot.listErr = errors.New("forbidden")
	refreshAfter(syncPeriod, "without a list", count, 0)
	shoot.listErr = nil

	unlabelled := available("addon-0")
	unlabelled.Labels = nil
	f.Must(shoot.Update(t.Context(), unlabelled))
	refreshAfter(syncPeriod, "with one that the list lacks", 1, 0)
	f.Must(shoot.Update(t.Context(), available("addon-0")))

	rolling := available("addon-1")
	rolling.Status.UpdatedReplicas = 0
	f.Must(shoot.Status().Update(t.Context(), rolling))
	refreshAfter(syncPeriod, "after a change", 0, 0)
	refreshAfter(listOutlasted, "before the write", 1, 2)
	var stored resourcesv1alpha1.ManagedResource
	f.Must(f.API.Get(t.Context(), keys[1], &stored))
	if c := health.FindCondition(stored.Status.Conditions, v1alpha1.ConditionWorkloadsHealthy); c.Status != gardencorev1beta1.ConditionProgressing {
		t.Errorf("the condition is %+v", c)
	}
}

// listOutlasted is the shortest syncPeriod, which no list may outlast.
const listOutlasted = time.Second
