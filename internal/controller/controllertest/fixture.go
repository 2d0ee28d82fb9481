// Package controllertest runs reconcilers against a fake API server.
package controllertest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/cached"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/policy"
)

// Fixture is a server whose writes are counted. Its cache never lags, and strips objects as the real one does.
type Fixture struct {
	*controller.Server
	// API is for the test's own requests, which are not counted.
	API client.Client

	t      *testing.T
	events chan string
	mutex  sync.Mutex
	writes int
}

// New returns a fixture that has a policy with the defaults, and the objects.
func New(t *testing.T, objects ...client.Object) *Fixture {
	// The fake client adds to its scheme, so it must not get the shared one.
	scheme := runtime.NewScheme()
	for gvk := range lookup.Scheme.AllKnownTypes() {
		obj, _ := lookup.Scheme.New(gvk) // The scheme knows the kind.
		scheme.AddKnownTypeWithName(gvk, obj)
	}
	scheme.AddKnownTypeWithName(HealthChecks, &unstructured.Unstructured{})
	scheme.AddKnownTypeWithName(HealthChecks.GroupVersion().WithKind(HealthChecks.Kind+"List"), &unstructured.UnstructuredList{})
	stored := &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName, UID: "policy"}}
	api := fake.NewClientBuilder().WithScheme(scheme).WithObjects(stored).WithObjects(objects...).WithStatusSubresource(stored, &resourcesv1alpha1.ManagedResource{}).Build()

	f := &Fixture{API: api, t: t, events: make(chan string, 1000)}
	counted, cache := f.counting(api), strippedReader{api}
	f.Server = &controller.Server{
		Client: counted, Cache: cache, Direct: counted,
		Cluster:  lookup.Cluster{Reader: api, Self: files.New(nil, "default", nil).Cluster().Self},
		Recorder: &events.FakeRecorder{Events: f.events}, Policies: &policy.Source{Reader: cache}, Load: &load.Monitor{},
		Signer: guardtest.Signer(), Preflights: cached.NewPreflights(cache, api),
	}
	return f
}

func (f *Fixture) counting(api client.WithWatch) client.Client {
	count := func(err error) error {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.writes++
		return err
	}
	return interceptor.NewClient(api, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return count(c.Create(ctx, obj, opts...))
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return count(c.Update(ctx, obj, opts...))
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return count(c.Patch(ctx, obj, patch, opts...))
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return count(c.Delete(ctx, obj, opts...))
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return count(c.SubResource(name).Update(ctx, obj, opts...))
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			// A Shoot's status subresource takes annotations too, and the fake one would drop them.
			if _, isShoot := obj.(*gardencorev1beta1.Shoot); isShoot {
				return count(c.Patch(ctx, obj, patch))
			}
			return count(c.SubResource(name).Patch(ctx, obj, patch, opts...))
		},
	})
}

type strippedReader struct{ api client.Reader }

func (r strippedReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	if err := r.api.Get(ctx, key, into, opts...); err != nil {
		return err
	}
	return strip(into)
}

func (r strippedReader) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if err := r.api.List(ctx, into, opts...); err != nil {
		return err
	}
	return meta.EachListItem(into, strip)
}

func strip(obj runtime.Object) error {
	_, err := cached.Options().DefaultTransform(obj)
	return err
}

// Must ends the test if there is an error.
func (f *Fixture) Must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Policy returns the stored policy.
func (f *Fixture) Policy() *v1alpha1.HealthGatePolicy {
	f.t.Helper()
	stored := &v1alpha1.HealthGatePolicy{}
	f.Must(f.API.Get(f.t.Context(), client.ObjectKey{Name: v1alpha1.PolicyName}, stored))
	return stored
}

// SetPolicy replaces the policy's spec.
func (f *Fixture) SetPolicy(spec v1alpha1.PolicySpec) {
	f.t.Helper()
	stored := f.Policy()
	stored.Spec = spec
	f.Must(f.API.Update(f.t.Context(), stored))
}

// Reconcile runs one reconciliation for each key, all at once. Without keys it runs one with an empty request.
func (f *Fixture) Reconcile(r reconcile.Reconciler, keys ...client.ObjectKey) {
	if len(keys) == 0 {
		keys = []client.ObjectKey{{}}
	}
	var workers sync.WaitGroup
	for _, key := range keys {
		workers.Go(func() {
			if _, err := r.Reconcile(f.t.Context(), reconcile.Request{NamespacedName: key}); err != nil {
				f.t.Errorf("reconciling %s: %v", key, err)
			}
		})
	}
	workers.Wait()
}

// ExpectWrites checks how many writes the server has sent since the last call, including those that failed.
func (f *Fixture) ExpectWrites(when string, want int) {
	f.t.Helper()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.writes != want {
		f.t.Errorf("%s: want %d writes, got %d", when, want, f.writes)
	}
	f.writes = 0
}

// ExpectEvents checks that the server has left that many Events since the last call, and all for one reason.
func (f *Fixture) ExpectEvents(reason string, want int) {
	f.t.Helper()
	var got []string
	for len(f.events) > 0 {
		got = append(got, <-f.events)
	}
	if len(got) != want || slices.ContainsFunc(got, func(event string) bool { return !strings.Contains(event, " "+reason+" ") }) {
		f.t.Errorf("want %d Events for the reason %s, got %q", want, reason, got)
	}
}
