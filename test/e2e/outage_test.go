package e2e

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

func ownSecret(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.HealthgateNamespace, Name: name}}
}

// awaitReadable waits for an object, and fills it in.
func (e env) awaitReadable(obj client.Object) {
	e.Helper()
	e.eventually(func() error { return e.Client.Get(e.Context(), client.ObjectKeyFromObject(obj), obj) })
}

func TestFailingClosedNoRequestFailsAcrossRestartsAndRotations(t *testing.T) {
	e := withSeedAPIs.takeTurn(t)
	e.installBehindService("failClosed: true")
	first := e.addReplicas(2)
	if bytes.Count(e.trusted(), []byte("BEGIN")) != 1 {
		t.Errorf("replicas that started together have not agreed on one CA:\n%s", e.trusted())
	}
	request := func(what string) func() {
		return func() {
			e.patch(ownSecret("healthgate-certs"), `{"metadata":{"annotations":{"healthgate.dev/rotate":"`+what+`"}}}`)
		}
	}

	e.underTraffic(func(load *traffic) {
		for _, old := range first {
			e.addReplicas(1)
			e.must(old.Stop())
			load.flows()
		}
		if e.rotate(request("serving")) {
			t.Error("a new serving certificate brought a new CA")
		}
		load.flows()
		if !e.rotate(request("ca")) || bytes.Count(e.trusted(), []byte("BEGIN")) != 2 {
			t.Errorf("want a new CA beside the old, got:\n%s", e.trusted())
		}

		// The old CA goes once its hour has passed.
		validating, _, err := e.configurations()
		e.must(err)
		e.patch(validating, `{"metadata":{"annotations":{"healthgate.dev/ca-added":"2020-01-01T00:00:00Z"}}}`)
		e.eventually(func() error {
			if bytes.Count(e.trusted(), []byte("BEGIN")) != 1 {
				return errors.New("the old CA is still trusted")
			}
			return nil
		})

		secret := ownSecret("healthgate-certs")
		e.must(e.Client.Delete(t.Context(), secret))
		if e.awaitReadable(secret); !bytes.Equal(secret.Data["ca.crt"], e.trusted()) {
			t.Error("the deleted Secret came back with another CA")
		}
	})
}

func TestItRecoversFromTheLossOfItsLeaderAndOfTheAPIServer(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	e.installBehindService("failClosed: true")
	e.addReplicas(2)
	e.ship(e.deployment("api", "1"))
	// Only the leader writes the annotation and the webhook configurations.
	expectWorking := func(pods bool, want string) {
		validating, mutating, err := e.configurations()
		e.must(errors.Join(err, e.Client.Delete(t.Context(), validating), e.Client.Delete(t.Context(), mutating)))
		e.must(e.SetPodsWorking(t.Context(), e.ns, "api", pods))
		e.awaitAnnotation(e.managedResource(), want)
		e.Healthgate = e.leader()
		e.must(e.AwaitGate(t.Context(), true))
		e.expect(e.rollOut(fixture.WithTypo(e.deployment("api", "2"))), "payload-undecodable", "")
	}

	e.leader().Kill()
	e.addReplicas(1)
	expectWorking(false, "unhealthy")
	e.must(e.RestartAPIServer(t.Context()))
	expectWorking(true, "healthy")
}

func TestGardenerWorksWithoutItAndConditionsCatchUp(t *testing.T) {
	e := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	e.ship(e.deployment("api", "1"), e.deployment("worker", "1"))
	shoot := e.shoot()

	thaw := e.Healthgate.Freeze()
	e.expectAdmitted(e.rollOut(e.deployment("api", "1"), e.deployment("worker", "1"), e.deployment("new", "1")))
	e.awaitDeployment("new", health.Healthy)
	e.expectAdmitted(e.patch(shoot, minorUpgrade))
	e.report(shoot, "APIServerAvailable")
	e.crash("api")
	thaw()
	// A leader that has slept through its lease exits, and its kubelet starts it again.
	e.eventually(func() error {
		if len(e.Replicas()) == 0 {
			e.must(e.AddHealthgate(t.Context()))
		}
		if e.must(e.Client.Get(t.Context(), client.ObjectKeyFromObject(shoot), shoot)); shoot.Annotations["healthgate.dev/health"] != "unhealthy" ||
			!strings.Contains(health.FindCondition(e.managedResource().Status.Conditions, workloadsHealthy).Message, `"api"`) {
			return errors.New("the conditions are stale")
		}
		return nil
	})

	e.Healthgate.Kill()
	e.expectAdmitted(e.rollOut(fixture.WithTypo(e.deployment("api", "2")), e.deployment("worker", "1")))
	e.awaitCondition("ResourcesApplied", "False")
	e.crash("worker")
	e.report(shoot)
	e.awaitCondition(configurationValid, "True")

	e.must(e.AddHealthgate(t.Context()))
	e.awaitCondition(configurationValid, "False", "did not find expected key")
	e.awaitCondition(workloadsHealthy, "False", `"worker"`)
	e.awaitUpgradeAllowed(shoot, "True")
}

func (e env) expectFailsClosed() {
	e.Helper()
	e.eventually(func() error {
		err := e.Client.Create(e.Context(), fixture.ManagedResource(e.ns, "another"), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return errors.Join(errors.New("a rollout does not fail without healthgate"), err)
		}
		return nil
	})
}

func (e env) expectNoWebhooks() {
	e.Helper()
	e.eventually(func() error {
		if validating, mutating, _ := e.configurations(); validating.Name+mutating.Name != "" {
			return errors.New("a webhook configuration is still there")
		}
		return e.Client.Create(e.Context(), fixture.ManagedResource(e.ns, "another"), client.DryRunAll)
	})
}

func TestItsOwnManagedResourceCanRepairAndRemoveItWhileItFailsClosed(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	own := e.system()
	e.must(e.EnsureNamespace(t.Context(), own.ns))
	values := e.servicePort() + "\nfailClosed: true\nownManagedResource: " + own.ns + "/healthgate\n"
	apply := func(tag string) {
		own.kubectl(0, "", "healthgate", "apply", "healthgate", "--class=seed", "--wait", "--chart", e.Chart(),
			"--values", e.tempFile(values), "--set", "image.tag="+tag)
	}
	apply("1")
	e.must(e.RouteService(t.Context()))
	e.addReplicas(1)
	e.expect(e.create(fixture.WithTypo(e.deployment("api", "1"))), "payload-undecodable", "")

	e.Healthgate.Kill()
	e.expectFailsClosed()
	apply("2")
	e.expectText(own.kubectl(0, "", "get", "deployment/healthgate", "-o", "wide"), "healthgate:2")

	own.kubectl(0, "", "healthgate", "delete", "healthgate", "--wait")
	e.expectNoWebhooks()
}
