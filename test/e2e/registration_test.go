package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

func (e env) configurations() (*admissionregistrationv1.ValidatingWebhookConfiguration, *admissionregistrationv1.MutatingWebhookConfiguration, error) {
	validating, mutating := &admissionregistrationv1.ValidatingWebhookConfiguration{}, &admissionregistrationv1.MutatingWebhookConfiguration{}
	key := client.ObjectKey{Name: "healthgate"}
	return validating, mutating, errors.Join(e.Client.Get(e.Context(), key, validating), e.Client.Get(e.Context(), key, mutating))
}

func (e env) awaitGuarded(resources ...string) {
	e.Helper()
	e.eventually(func() error {
		validating, _, err := e.configurations()
		var got []string
		for _, webhook := range validating.Webhooks {
			got = append(got, webhook.Rules[0].Resources...)
		}
		// The creation of a Shoot has a webhook of its own.
		if got = slices.Compact(got); !slices.Equal(got, append(resources, "healthgatepolicies")) {
			return errors.Join(fmt.Errorf("there are webhooks for %v, not %v", got, resources), err)
		}
		return nil
	})
}

func TestEditedOrDeletedConfigurationsAreRestored(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	validating, mutating, err := e.configurations()
	e.must(err)

	e.patch(validating.DeepCopy(), `[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"},{"op":"remove","path":"/webhooks/1"}]`)
	e.must(e.Client.Delete(t.Context(), mutating))
	e.eventually(func() error {
		nowValidating, nowMutating, err := e.configurations()
		if !equality.Semantic.DeepEqual(nowValidating.Webhooks, validating.Webhooks) || !equality.Semantic.DeepEqual(nowMutating.Webhooks, mutating.Webhooks) {
			return errors.Join(errors.New("they differ"), err)
		}
		return nil
	})
}

func TestRightConfigurationsAreNotWritten(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	awaitRounds := func() int {
		const rounds = `controller_runtime_reconcile_total{controller="registration",result="requeue_after"}`
		start := e.metric(rounds)
		e.eventually(func() error {
			if e.metric(rounds) == start {
				return errors.New("the reconciler has not run")
			}
			return nil
		})
		log, err := os.ReadFile(e.LogFile("healthgate"))
		e.must(err)
		return strings.Count(string(log), "Registered webhooks")
	}
	if before, after := awaitRounds(), awaitRounds(); before == 0 || after != before {
		t.Errorf("the count of writes went from %d to %d", before, after)
	}
}

func TestItRunsOnAGardenAloneAndNoticesASeed(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddGardenAPIs, (*sandbox.Sandbox).AddHealthgate)
	e.awaitGuarded("shoots")
	e.expect(e.patch(e.shoot(gardencorev1beta1.ShootSystemComponentsHealthy), minorUpgrade), "unhealthy-upgrade", "unhealthy-node-roll")

	e.must(e.AddSeedAPIs(t.Context()))
	e.must(e.AwaitGate(t.Context(), true))
	e.expect(e.create(fixture.WithTypo(e.deployment("api", "1"))), "payload-undecodable", "")
}

func TestItRunsOnASeedAloneAndNoticesAGarden(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddHealthgate)
	e.awaitGuarded("managedresources")
	e.expect(e.create(fixture.WithTypo(e.deployment("api", "1"))), "payload-undecodable", "")

	e.must(e.AddGardenAPIs(t.Context()))
	e.must(e.AwaitGate(t.Context(), true))
	e.expect(e.patch(e.shoot(gardencorev1beta1.ShootSystemComponentsHealthy), minorUpgrade), "unhealthy-upgrade", "unhealthy-node-roll")
}
