package e2e

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

const (
	workloadsHealthy   = v1alpha1.ConditionWorkloadsHealthy
	configurationValid = v1alpha1.ConditionConfigurationValid
	absent             = ""
)

func syncingEvery(period time.Duration) v1alpha1.PolicySpec {
	policy := noGrace
	policy.SyncPeriod = &metav1.Duration{Duration: period}
	return policy
}

// awaitIn waits for a condition's status, and for some words in its message.
func (e env) awaitIn(read func() []gardencorev1beta1.Condition, typ, status string, words ...string) gardencorev1beta1.Condition {
	e.Helper()
	var c gardencorev1beta1.Condition
	e.eventually(func() error {
		c = health.FindCondition(read(), gardencorev1beta1.ConditionType(typ))
		if string(c.Status) != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(c.Message, word) }) {
			return fmt.Errorf("want %s=%q with %q, got %+v", typ, status, words, c)
		}
		return nil
	})
	return c
}

func (e env) awaitCondition(typ, status string, words ...string) gardencorev1beta1.Condition {
	e.Helper()
	return e.awaitIn(func() []gardencorev1beta1.Condition { return e.managedResource().Status.Conditions }, typ, status, words...)
}

func (e env) awaitAnnotation(obj client.Object, want string) {
	e.Helper()
	e.eventually(func() error {
		e.must(e.Client.Get(e.Context(), client.ObjectKeyFromObject(obj), obj))
		if got := obj.GetAnnotations()[v1alpha1.AnnotationHealth]; got != want {
			return fmt.Errorf("the annotation is %q, not %q", got, want)
		}
		return nil
	})
}

func (e env) awaitUpgradeAllowed(shoot *gardencorev1beta1.Shoot, status string, words ...string) {
	e.Helper()
	e.awaitIn(func() []gardencorev1beta1.Condition {
		e.must(e.Client.Get(e.Context(), client.ObjectKeyFromObject(shoot), shoot))
		return shoot.Status.Constraints
	}, v1alpha1.ConstraintUpgradeAllowed, status, words...)
}

func TestConditionsFollowAWorkloadWithNoWriteByAnyoneElse(t *testing.T) {
	// With a period of an hour, only a watch can be in time for the seed.
	own := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	seed, shoot := own.in(t), own.in(t).forShoot()
	for _, e := range []env{seed, shoot} {
		e.ship(e.deployment("api", "1"))
		e.awaitCondition("ResourcesProgressing", "False")
	}
	own.StopResourceManagers()

	for period, e := range map[time.Duration]env{time.Hour: seed, time.Second: shoot} {
		e.must(e.SetPolicy(t.Context(), syncingEvery(period)))
		e.awaitAnnotation(e.managedResource(), "healthy")
		gardeners := health.FindCondition(e.managedResource().Status.Conditions, resourcesv1alpha1.ResourcesHealthy)

		e.crash("api")
		e.awaitCondition(workloadsHealthy, "False", `Deployment "api"`, "0 of 2 replicas available")
		e.awaitAnnotation(e.managedResource(), "unhealthy")
		if now := health.FindCondition(e.managedResource().Status.Conditions, resourcesv1alpha1.ResourcesHealthy); !reflect.DeepEqual(now, gardeners) {
			t.Errorf("Gardener's condition has changed to %+v", now)
		}

		e.recover("api")
		e.awaitCondition(workloadsHealthy, "True")
		e.awaitAnnotation(e.managedResource(), "healthy")
	}
}

func TestUpgradeAllowedFollowsTheGracePeriodAndRecovery(t *testing.T) {
	policy := syncingEvery(time.Hour)
	policy.GracePeriod = &metav1.Duration{Duration: 30*time.Minute + 5*time.Second}
	e := onShared(t, policy)
	shoot := e.shoot(gardencorev1beta1.ShootAPIServerAvailable)
	e.awaitUpgradeAllowed(shoot, "True")
	e.awaitAnnotation(shoot, "unhealthy")

	// Nobody writes. Only the grace period ends.
	e.awaitUpgradeAllowed(shoot, "False", "unhealthy-upgrade", "APIServerAvailable has been False since 20")
	e.expect(e.patch(shoot, minorUpgrade), "unhealthy-node-roll unhealthy-upgrade", "")

	e.report(shoot)
	if c := health.FindCondition(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeAllowed); c.Status != "True" || shoot.Annotations[v1alpha1.AnnotationHealth] != "healthy" {
		t.Errorf("the recovery was not in gardenlet's own write: %+v, %v", c, shoot.Annotations)
	}
	if len(shoot.Status.Conditions) != len(fixture.ShootConditions()) {
		t.Errorf("the Shoot has foreign conditions: %+v", shoot.Status.Conditions)
	}
}

// patches counts those that the server has sent. All its writes to other objects are patches.
func (e env) patches() (total int) {
	page, err := e.Healthgate.Metrics(e.Context())
	e.must(err)
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "rest_client_requests_total{") && strings.Contains(line, `method="PATCH"`) {
			total += e.metric(line[:strings.LastIndex(line, " ")])
		}
	}
	return total
}

func TestAtRestNothingIsWritten(t *testing.T) {
	own := withControllers.takeTurn(t, (*sandbox.Sandbox).AddHealthgate)
	policy := syncingEvery(time.Second)
	policy.Checks = []v1alpha1.Check{deploymentCheck("", "gone")}
	own.must(own.SetPolicy(t.Context(), policy))

	healthy, broken, inShoot, cutOff := own.in(t), own.in(t), own.in(t).forShoot(), own.in(t).forShoot()
	cutOff.must(cutOff.SetShootKubeconfig(t.Context(), cutOff.ns, cutOff.shootKubeconfig(func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.Server = closedURL() })))
	var objects []client.Object
	for _, e := range []env{healthy, broken, inShoot, cutOff} {
		e.create(e.deployment("api", "1"))
		e.awaitCondition("ResourcesHealthy", "True")
		e.awaitCondition("ResourcesProgressing", "False")
		objects = append(objects, e.managedResource())
	}
	broken.crash("api")
	broken.awaitCondition(workloadsHealthy, "False")
	cutOff.awaitCondition(workloadsHealthy, "Unknown", "does not answer")
	shoot := own.shoot(gardencorev1beta1.ShootEveryNodeReady)
	own.awaitUpgradeAllowed(shoot, "False")
	own.StopResourceManagers()

	const reconciliations = `controller_runtime_reconcile_total{controller="managedresources",result="requeue_after"}`
	snapshot := func(periods int) string {
		until := own.metric(reconciliations) + periods*len(objects)
		own.eventually(func() error {
			if own.metric(reconciliations) < until {
				return errors.New("the periods have not passed")
			}
			return nil
		})
		state := fmt.Sprint(own.patches(), " patches")
		for _, obj := range append([]client.Object{shoot, thePolicy()}, objects...) {
			own.must(own.Client.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
			state += ", " + obj.GetResourceVersion()
		}
		return state
	}
	if before, after := snapshot(2), snapshot(5); before != after || strings.HasPrefix(before, "0 ") {
		t.Errorf("from %s to %s", before, after)
	}
}

func TestConditionsAreInjectedIntoAnotherWritersStatus(t *testing.T) {
	e := onShared(t, syncingEvery(time.Hour))
	mr := fixture.ManagedResource(e.ns, addon, e.writeSecret(e.deployment("api", "1")))
	mr.Spec.Class = new("other")
	e.must(e.Client.Create(t.Context(), mr))
	before := e.awaitCondition(configurationValid, "True")
	write := func(patch string) (reachedHealthgate bool) {
		calls := e.calls("/mutate/managedresources/status")
		e.patchStatus(mr, patch)
		return e.calls("/mutate/managedresources/status") > calls
	}
	expectOurs := func(after string) {
		if got := health.FindCondition(mr.Status.Conditions, configurationValid); !reflect.DeepEqual(got, before) {
			t.Errorf("after %s: got %+v, want %+v", after, got, before)
		}
	}

	for _, patch := range []string{`{"status":null}`, `{"status":{"conditions":null}}`, `{"status":{"conditions":[]}}`} {
		write(patch)
		expectOurs(patch)
	}
	const foreign = `{"type":"Foreign","status":"True","reason":"A","message":"a","lastTransitionTime":"2026-01-01T00:00:00Z","lastUpdateTime":"2026-01-01T00:00:00Z"}`
	write(`{"status":{"conditions":[` + foreign + `]}}`)
	expectOurs("a list without ours")

	for patch, want := range map[string]bool{
		`{"status":{"observedGeneration":1}}`:                                            false,
		`[{"op":"replace","path":"/status/conditions/0/message","value":"b"}]`:           false,
		`[{"op":"replace","path":"/status/conditions/0/status","value":"False"}]`:        true,
		`[{"op":"add","path":"/status/conditions/0/codes","value":["ERR_INFRA_QUOTA"]}]`: true,
	} {
		if got := write(patch); got != want {
			t.Errorf("%s reached healthgate: %t", patch, got)
		}
	}
}

func TestConcurrentWritersLoseNothingAndTransitionTimesStay(t *testing.T) {
	e := onShared(t, syncingEvery(time.Second))
	e.ship(e.deployment("api", "1"), e.deployment("worker", "1"))
	e.crash("api")
	first := e.awaitCondition(workloadsHealthy, "False")

	const writers, rounds = 4, 15
	var writing sync.WaitGroup
	failures := make([]error, writers)
	for writer := range writers {
		writing.Go(func() {
			for round := 0; round < rounds && failures[writer] == nil; round++ {
				failures[writer] = retry.RetryOnConflict(wait.Backoff{Steps: 500, Duration: 10 * time.Millisecond, Jitter: 3}, func() error {
					var mr resourcesv1alpha1.ManagedResource
					if err := e.Client.Get(t.Context(), e.key(addon), &mr); err != nil {
						return err
					}
					mr.Status.Conditions = append(mr.Status.Conditions, gardencorev1beta1.Condition{
						Type: gardencorev1beta1.ConditionType(fmt.Sprintf("Writer%dRound%d", writer, round)), Status: "True", Reason: "Test",
						LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now(),
					})
					return e.Client.Status().Update(t.Context(), &mr)
				})
			}
		})
	}
	// Meanwhile healthgate has reason to write: the message changes, and the status does not.
	for range 3 {
		e.crash("worker")
		e.awaitCondition(workloadsHealthy, "False", `2) Deployment "worker"`)
		e.recover("worker")
	}
	writing.Wait()
	e.must(errors.Join(failures...))

	e.eventually(func() error {
		if time.Since(first.LastTransitionTime.Time) < 2*time.Second {
			return errors.New("a new time could not be told from the old one yet")
		}
		return nil
	})
	e.crash("worker")
	last := e.awaitCondition(workloadsHealthy, "False", `2) Deployment "worker"`)
	if !last.LastTransitionTime.Equal(&first.LastTransitionTime) || last.LastUpdateTime.Equal(&first.LastUpdateTime) {
		t.Errorf("from %+v to %+v", first, last)
	}
	if got := strings.Count(fmt.Sprint(e.managedResource().Status.Conditions), "Writer"); got != writers*rounds {
		t.Errorf("%d of %d conditions are left", got, writers*rounds)
	}
}

func TestASecretEditedInPlaceShowsInConfigurationValid(t *testing.T) {
	policy := syncingEvery(time.Hour)
	policy.Mode = v1alpha1.ModeAudit
	e := onShared(t, policy)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "mutable"}}
	e.must(e.Client.Create(t.Context(), secret))
	e.must(e.Client.Create(t.Context(), fixture.ManagedResource(e.ns, addon, secret.Name)))
	edit := func(documents ...string) {
		secret.Data = map[string][]byte{"data.yaml": []byte(strings.Join(documents, "---\n"))}
		e.must(e.Client.Update(t.Context(), secret))
	}
	good := e.deployment("api", "1")

	for payload, words := range map[string][]string{
		fixture.WithTypo(good): {`Secret "mutable", key "data.yaml", document 1`},
		strings.Replace(good, "replicas: 2", "replicas: S3CR3T", 1): {`Deployment "api"`, "spec.replicas"},
		strings.Replace(good, "name: main", "name: S3CR3T", 1):      {`Deployment "api"`, "spec.template.spec.containers[0].name"},
		strings.ReplaceAll(good, "app: api", "app: S3CR3T"):         {`Deployment "api"`, "spec.selector cannot be changed"},
	} {
		edit(good)
		if c := e.awaitCondition(configurationValid, "True"); len(c.Codes) > 0 {
			t.Errorf("the codes have not cleared: %+v", c)
		}
		e.awaitAnnotation(e.managedResource(), "healthy")
		edit(payload)
		c := e.awaitCondition(configurationValid, "False", words...)
		if !slices.Equal(c.Codes, []gardencorev1beta1.ErrorCode{"ERR_CONFIGURATION_PROBLEM"}) || strings.Contains(c.Message, "S3CR3T") {
			t.Errorf("got %+v", c)
		}
		e.awaitAnnotation(e.managedResource(), "unhealthy")
		// The typo deletes the Deployment. If it is wanted again before it is gone, it comes back only a minute later.
		e.awaitCondition("ResourcesApplied", "False")
	}

	// A namespace may still be created.
	edit(good, service("not-yet", "api", "{ports: [{port: 80}]}"))
	e.awaitCondition("ResourcesApplied", "False", "not found")
	if c := e.awaitCondition(configurationValid, "True"); len(c.Codes) > 0 {
		t.Errorf("a transient error has a code: %+v", c)
	}
}

func TestTheKillSwitchStopsAllWriting(t *testing.T) {
	e := onShared(t, syncingEvery(time.Second))
	e.ship(e.deployment("api", "1"))
	e.awaitAnnotation(e.managedResource(), "healthy")
	e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff}))

	e.crash("api")
	e.awaitCondition("ResourcesHealthy", "False")
	if mr := e.managedResource(); health.FindCondition(mr.Status.Conditions, workloadsHealthy).Status != "True" || mr.Annotations[v1alpha1.AnnotationHealth] != "healthy" {
		t.Errorf("healthgate has written: %+v", mr)
	}
	e.must(e.SetPolicy(t.Context(), syncingEvery(time.Hour)))
	e.awaitCondition(workloadsHealthy, "False")
}
