package e2e

import (
	"fmt"
	"sync"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/gardenlet/controller/seed/care"
	"github.com/gardener/gardener/pkg/gardenlet/features"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health/checker"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

var registerGardenletFeatures = sync.OnceFunc(features.RegisterFeatureGates)

// awaitSeed runs gardenlet's own health check until SeedSystemComponentsHealthy has the status, and returns its
// message. Shoot operations wait while that is not True.
func (e env) awaitSeed(want gardencorev1beta1.ConditionStatus) (message string) {
	e.Helper()
	registerGardenletFeatures()
	c, err := client.New(e.Config, client.Options{Scheme: kubernetes.SeedScheme})
	e.must(err)
	seed, now := &gardencorev1beta1.Seed{}, clock.RealClock{}
	check := care.NewHealth(seed, c, now, nil, checker.NewHealthChecker(log.Log, c, now))
	e.eventually(func() error {
		conditions := check.Check(e.Context(), care.NewSeedConditions(now, seed.Status))
		got := health.FindCondition(conditions, gardencorev1beta1.SeedSystemComponentsHealthy)
		if message = got.Message; got.Status != want {
			return fmt.Errorf("%s is %s: %s", got.Type, got.Status, got.Message)
		}
		return nil
	})
	return message
}

func (e env) at(namespace string) env {
	e.Helper()
	e.ns = namespace
	e.must(e.EnsureNamespace(e.Context(), namespace))
	return e
}

func TestAnIllHealthgateLeavesTheSeedHealthy(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	e.must(e.AddGardenerCRDs("monitoring.coreos.com_prometheuses"))
	garden, own := e.at("garden"), e.at(sandbox.HealthgateNamespace)
	apply := func(in env, args ...string) {
		in.kubectl(0, "", append([]string{"healthgate", "apply", "healthgate", "--class=seed", "--chart", e.Chart(), "--set=image.tag=broken"}, args...)...)
		in.awaitDeployment("healthgate", health.Unhealthy)
	}

	// The control: Gardener counts any other workload there, and none of healthgate's conditions.
	garden.create(garden.deployment("api", "broken"))
	garden.awaitCondition("ResourcesHealthy", "False")
	e.awaitSeed(gardencorev1beta1.ConditionFalse)
	garden.rollOut(garden.deployment("api", "1"))
	e.awaitSeed(gardencorev1beta1.ConditionTrue)
	garden.patchStatus(garden.managedResource(), `[{"op":"add","path":"/status/conditions/-","value":{"type":"WorkloadsHealthy","status":"False",
		"reason":"HealthGateUnhealthy","message":"a","lastTransitionTime":"2026-01-01T00:00:00Z","lastUpdateTime":"2026-01-01T00:00:00Z"}}]`)
	e.awaitSeed(gardencorev1beta1.ConditionTrue)

	for _, args := range [][]string{{"--set=ownManagedResource=garden/healthgate"}, nil} {
		apply(garden, args...)
		e.awaitSeed(gardencorev1beta1.ConditionTrue)
		e.expectText(garden.kubectl(1, "", "healthgate", "health", "deployment/healthgate"), "Unhealthy")
	}
	garden.kubectl(0, "", "healthgate", "delete", "healthgate", "--wait")

	// In a namespace that gardenlet does not count, the ManagedResource itself tells.
	apply(own, "--set=ownManagedResource="+own.ns+"/healthgate")
	e.awaitIn(func() []gardencorev1beta1.Condition {
		var mr resourcesv1alpha1.ManagedResource
		e.must(e.Client.Get(t.Context(), own.key("healthgate"), &mr))
		return mr.Status.Conditions
	}, "ResourcesHealthy", "False", "Deployment")
	e.awaitSeed(gardencorev1beta1.ConditionTrue)
}

func TestFailingClosedStopsNoSystemComponentOfTheSeed(t *testing.T) {
	e := withSeedAPIs.takeTurn(t, sandbox.WithValues("failClosed: true"), (*sandbox.Sandbox).AddHealthgate)
	system := []env{e.at("garden"), e.at("istio-system")}
	for _, in := range system {
		in.expect(in.create(fixture.WithTypo(in.deployment("api", "1"))), "payload-undecodable", "")
	}

	e.Healthgate.Kill()
	e.expectFailsClosed()
	for _, in := range system {
		in.expectAdmitted(in.create(in.deployment("api", "1")))
		in.expectAdmitted(in.rollOut(in.deployment("api", "2")))
	}
}
