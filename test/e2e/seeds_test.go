package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/controllermanager/controller/shoot/conditions"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

// registration is a Shoot in the namespace "garden" that is also a Seed.
type registration struct {
	env
	shoot             *gardencorev1beta1.Shoot
	seed, managedSeed *unstructured.Unstructured
}

func (e env) register(name string) *registration {
	e.Helper()
	object := func(apiVersion, kind, namespace string, spec map[string]any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name, "namespace": namespace}, "spec": spec,
		}}
	}
	r := &registration{
		env: e, shoot: fixture.Shoot("garden", name+"-shoot"),
		seed:        object("core.gardener.cloud/v1beta1", "Seed", "", map[string]any{}),
		managedSeed: object("seedmanagement.gardener.cloud/v1alpha1", "ManagedSeed", "garden", map[string]any{"shoot": map[string]any{"name": name + "-shoot"}}),
	}
	e.must(e.Client.Create(e.Context(), r.shoot))
	e.report(r.shoot)
	e.load(r.managedSeed)
	e.load(r.seed)
	return r
}

// reportSeed gives the Seed conditions of these types, all with one status, and waits for the Shoot to follow.
func (r *registration) reportSeed(status gardencorev1beta1.ConditionStatus, types ...gardencorev1beta1.ConditionType) {
	r.Helper()
	var seed gardencorev1beta1.Seed
	r.must(r.Client.Get(r.Context(), client.ObjectKeyFromObject(r.seed), &seed))
	seed.Status.Conditions = nil
	since := metav1.NewTime(time.Now().Add(-time.Hour))
	for _, typ := range types {
		seed.Status.Conditions = append(seed.Status.Conditions, gardencorev1beta1.Condition{
			Type: typ, Status: status, Reason: "Checked", Message: "Checked.", LastTransitionTime: since, LastUpdateTime: since,
		})
	}
	r.must(r.Client.Status().Update(r.Context(), &seed))
	r.awaitCopies(seed.Status.Conditions)
}

func (r *registration) awaitCopies(want []gardencorev1beta1.Condition) {
	r.Helper()
	r.eventually(func() error {
		r.must(r.Client.Get(r.Context(), client.ObjectKeyFromObject(r.shoot), r.shoot))
		own := len(fixture.ShootConditions())
		if got := r.shoot.Status.Conditions; len(got) < own || !equality.Semantic.DeepEqual(got[own:], want) {
			return fmt.Errorf("the Shoot has %+v", got)
		}
		return nil
	})
}

func TestAShootCarriesItsSeedsConditionsWhileItIsOne(t *testing.T) {
	e := onShared(t, syncingEvery(time.Hour))
	for name, gone := range map[string]func(*registration) client.Object{
		"seed-goes":         func(r *registration) client.Object { return r.seed },
		"managed-seed-goes": func(r *registration) client.Object { return r.managedSeed },
	} {
		r := e.register(name)
		r.reportSeed("True", "GardenletReady", "Custom")
		r.reportSeed("False", "SeedSystemComponentsHealthy", "Other", "GardenletReady")
		e.awaitUpgradeAllowed(r.shoot, "False", fmt.Sprintf("GardenletReady of Seed %q", name))

		e.must(e.Client.Delete(t.Context(), gone(r)))
		r.awaitCopies(nil)
		e.awaitUpgradeAllowed(r.shoot, "True")
		e.awaitAnnotation(r.shoot, "healthy")
	}
}

func TestGardenersControllerAndOursSettleWithoutFighting(t *testing.T) {
	e := onShared(t, syncingEvery(time.Second))
	var reads atomic.Int32
	counting := interceptor.NewClient(e.Client, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			reads.Add(1)
			return c.List(ctx, list, opts...)
		},
	})
	// With this resync, Gardener's controller looks at every Seed about once a second, as ours does.
	e.runManager(manager.Options{Scheme: sandbox.Scheme, Cache: cache.Options{SyncPeriod: new(time.Second)}}, (&conditions.Reconciler{Client: counting}).AddToManager)

	r := e.register("contested")
	for _, types := range [][]gardencorev1beta1.ConditionType{{"GardenletReady", "Custom"}, {"Custom", "ExtensionsReady", "GardenletReady"}} {
		r.reportSeed("True", types...)
		versionAfter := func(rounds int32) string {
			until := reads.Load() + rounds
			e.eventually(func() error {
				if reads.Load() < until {
					return errors.New("Gardener's controller has not run")
				}
				return nil
			})
			e.must(e.Client.Get(t.Context(), client.ObjectKeyFromObject(r.shoot), r.shoot))
			return r.shoot.ResourceVersion
		}
		if before, after := versionAfter(2), versionAfter(4); before != after {
			t.Errorf("the Shoot went from version %s to %s", before, after)
		}
		e.awaitUpgradeAllowed(r.shoot, "True")
	}
}
