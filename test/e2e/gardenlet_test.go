package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/extensions"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/gardenlet"
)

// runGardenlet switches the stand-in on for the test's Project.
func (e env) runGardenlet(options gardenlet.Options) {
	e.Helper()
	log, err := os.Create(e.LogFile("gardenlet-" + e.Name()))
	e.must(err)
	options.Namespace, options.Log = e.ns, logr.FromSlogHandler(slog.NewTextHandler(log, nil))
	stopped := make(chan error)
	go func() { stopped <- gardenlet.Run(e.Context(), e.Config, options) }()
	e.Cleanup(func() { e.must(errors.Join(<-stopped, log.Close())) })
}

// awaitOperation waits until the operation on the Shoot's current generation is in that state.
func (e env) awaitOperation(shoot *gardencorev1beta1.Shoot, state gardencorev1beta1.LastOperationState) {
	e.Helper()
	e.awaitShoot(shoot, string(state), func() bool {
		return shoot.Status.ObservedGeneration == shoot.Generation && shoot.Status.LastOperation != nil && shoot.Status.LastOperation.State == state
	})
}

func (e env) awaitLastError(shoot *gardencorev1beta1.Shoot) gardencorev1beta1.LastError {
	e.Helper()
	e.awaitShoot(shoot, "failing", func() bool { return len(shoot.Status.LastErrors) > 0 })
	return shoot.Status.LastErrors[0]
}

func (e env) awaitShootCondition(shoot *gardencorev1beta1.Shoot, of gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus, reason string) {
	e.Helper()
	e.awaitShoot(shoot, fmt.Sprintf("%s=%s for %s", of, status, reason), func() bool {
		c := health.FindCondition(shoot.Status.Conditions, of)
		return c.Status == status && c.Reason == reason
	})
}

func (e env) awaitDeletionOf(obj client.Object) {
	e.Helper()
	e.eventually(func() error {
		err := e.Client.Get(e.Context(), client.ObjectKeyFromObject(obj), obj)
		if err == nil {
			return fmt.Errorf("it is still there: %v", obj)
		}
		return client.IgnoreNotFound(err)
	})
}

// controlPlaneOf returns the environment of the Shoot's namespace in the seed.
func (e env) controlPlaneOf(shoot *gardencorev1beta1.Shoot) env {
	e.ns = shoot.Status.TechnicalID
	return e
}

// embeddedShoot is the copy of the Shoot in its Cluster.
func (e env) embeddedShoot(shoot *gardencorev1beta1.Shoot) *gardencorev1beta1.Shoot {
	e.Helper()
	cluster, err := extensions.GetCluster(e.Context(), e.Client, shoot.Status.TechnicalID)
	e.must(err)
	return cluster.Shoot
}

// heldStep is a step that waits until the test tells it how to end.
type heldStep struct {
	arrivals chan gardenlet.Operation
	results  chan error
}

func newHeldStep() heldStep {
	return heldStep{arrivals: make(chan gardenlet.Operation, 100), results: make(chan error, 100)}
}

func (s heldStep) run(ctx context.Context, o gardenlet.Operation) error {
	s.arrivals <- o
	select {
	case err := <-s.results:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// await returns the next operation to reach the step.
func (s heldStep) await(e env) gardenlet.Operation {
	e.Helper()
	e.eventually(func() error {
		if len(s.arrivals) == 0 {
			return errors.New("no operation has reached the step")
		}
		return nil
	})
	return <-s.arrivals
}

// expectNone watches for a second. That is far longer than an operation takes to reach a step.
func (s heldStep) expectNone(e env) {
	e.Helper()
	select {
	case o := <-s.arrivals:
		e.Fatalf("generation %d of Shoot %q has reached the step", o.Shoot.Generation, o.Shoot.Name)
	case <-time.After(time.Second):
	}
}

// pass lets the next operation through, and waits for its success.
func (s heldStep) pass(e env, shoot *gardencorev1beta1.Shoot) {
	e.Helper()
	s.await(e)
	s.results <- nil
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateSucceeded)
}

const (
	noteOnShoot = `{"metadata":{"annotations":{"example.com/note":"%s"}}}`
	noteKey     = "example.com/note"
)

var errStep = errors.New("the step fails")

func TestGardenletStopsItsChainAtADeniedManagedResource(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	var (
		mutex  sync.Mutex
		ran    []string
		typoIn = "ControlPlane"
	)
	step := func(name string) gardenlet.Step {
		return func(ctx context.Context, o gardenlet.Operation) error {
			mutex.Lock()
			defer mutex.Unlock()
			ran = append(ran, name)
			payload := fixture.Deployment(o.Namespace, strings.ToLower(name), "1")
			if name == typoIn {
				payload = fixture.WithTypo(payload)
			}
			return o.Deploy(ctx, strings.ToLower(name), payload)
		}
	}
	// moveTypo returns the steps that have run so far, each once.
	moveTypo := func(to string) string {
		mutex.Lock()
		defer mutex.Unlock()
		var steps []string
		for _, name := range ran {
			if !slices.Contains(steps, name) {
				steps = append(steps, name)
			}
		}
		typoIn = to
		return strings.Join(steps, " ")
	}
	e.runGardenlet(gardenlet.Options{ControlPlane: step("ControlPlane"), OperatingSystemConfig: step("OSC"), Worker: step("Worker")})
	shoot := e.quietShoot("a")

	for _, c := range []struct{ task, ran, next string }{
		{gardenlet.TaskControlPlane, "ControlPlane", "OSC"},
		{gardenlet.TaskOperatingSystemConfig, "ControlPlane OSC", "Worker"},
		{gardenlet.TaskWorker, "ControlPlane OSC Worker", ""},
	} {
		e.awaitShoot(shoot, "stopped at "+c.task, func() bool {
			return len(shoot.Status.LastErrors) == 1 && *shoot.Status.LastErrors[0].TaskID == c.task
		})
		lastError := shoot.Status.LastErrors[0]
		e.expectText(lastError.Description, "payload-undecodable")
		if len(lastError.Codes) > 0 {
			t.Errorf("the denial has the error codes %v", lastError.Codes)
		}
		if got := moveTypo(c.next); got != c.ran {
			t.Fatalf("the steps that ran are %q, not %q", got, c.ran)
		}
		e.askGardener(shoot, "reconcile")
	}
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateSucceeded)
}

func TestGardenletRetriesEverLaterAndKeepsItsLastErrors(t *testing.T) {
	e, step, later := inProject(t, v1alpha1.PolicySpec{}), newHeldStep(), newHeldStep()
	// A conflict with another controller doubles the wait too, so the number of attempts up to this one varies.
	const longEnough = time.Second
	var (
		last  time.Time
		waits []time.Duration // The step's channel orders the writes before the reads.
	)
	e.runGardenlet(gardenlet.Options{Worker: later.run, ControlPlane: func(ctx context.Context, o gardenlet.Operation) error {
		if !last.IsZero() {
			waits = append(waits, time.Since(last))
		}
		if last = time.Now(); len(waits) == 0 || slices.Max(waits) < longEnough {
			return errStep
		}
		return step.run(ctx, o)
	}})
	shoot := e.quietShoot("a")

	step.await(e)
	for n, waited := range waits {
		if want := 5 * time.Millisecond << n; waited < want {
			t.Fatalf("retry %d came after %s, not %s", n+1, waited, want)
		}
	}
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateProcessing)
	if lastErrors := shoot.Status.LastErrors; len(lastErrors) != 1 || !strings.Contains(lastErrors[0].Description, errStep.Error()) {
		t.Errorf("during a retry, lastErrors is %v", lastErrors)
	}

	step.results <- nil
	later.await(e)
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateProcessing)
	if len(shoot.Status.LastErrors) > 0 {
		t.Errorf("after the step has succeeded, lastErrors is %v", shoot.Status.LastErrors)
	}
}

func TestGardenletEmbedsTheShootAsOfEachAttemptsStart(t *testing.T) {
	e, step := inProject(t, v1alpha1.PolicySpec{}), newHeldStep()
	e.runGardenlet(gardenlet.Options{ControlPlane: step.run})
	shoot := e.quietShoot("a")
	expectEmbedded := func(note, version string) {
		t.Helper()
		if got := e.embeddedShoot(shoot); got.Annotations[noteKey] != note || got.Spec.Kubernetes.Version != version {
			t.Fatalf("the Cluster has Kubernetes %s and the annotations %v", got.Spec.Kubernetes.Version, got.Annotations)
		}
	}

	step.await(e)
	e.patch(shoot, fmt.Sprintf(noteOnShoot, "first"))
	expectEmbedded("", fixture.Version)

	t.Log("A retry brings the annotation, although the generation is the same.")
	step.results <- errStep
	if o := step.await(e); o.Shoot.Generation != 1 {
		t.Fatalf("the generation is %d", o.Shoot.Generation)
	}
	expectEmbedded("first", fixture.Version)

	t.Log("A new spec waits for the end of the running operation.")
	e.expectAdmitted(e.patch(shoot, `{"spec":{"kubernetes":{"version":"`+fixture.NextPatch+`"}}}`))
	step.expectNone(e)
	expectEmbedded("first", fixture.Version)
	step.results <- nil
	step.pass(e, shoot)
	expectEmbedded("first", fixture.NextPatch)

	t.Log("An annotation starts no operation.")
	e.patch(shoot, fmt.Sprintf(noteOnShoot, "second"))
	step.expectNone(e)
	expectEmbedded("first", fixture.NextPatch)
}

func TestGardenletPardonsFaultsDuringAnOperationWithoutErrors(t *testing.T) {
	const available, down = gardencorev1beta1.ShootAPIServerAvailable, "APIServerDown"
	e, step := inProject(t, v1alpha1.PolicySpec{}), newHeldStep()
	var checks atomic.Int32
	e.runGardenlet(gardenlet.Options{ControlPlane: step.run, CarePeriod: 100 * time.Millisecond, Faults: func(*gardencorev1beta1.Shoot) []gardenlet.Fault {
		checks.Add(1)
		return []gardenlet.Fault{{Condition: available, Reason: down, Message: "It does not answer."}}
	}})
	shoot := e.quietShoot("a")
	// expect lets a whole check pass first, so that an unchanged condition counts too.
	expect := func(status gardencorev1beta1.ConditionStatus) {
		t.Helper()
		until := checks.Load() + 3
		e.awaitShoot(shoot, "checked", func() bool { return checks.Load() >= until })
		e.awaitShootCondition(shoot, available, status, down)
	}

	t.Log("A creation is pardoned even with errors.")
	step.await(e)
	step.results <- errStep
	e.awaitLastError(shoot)
	expect("Progressing")
	step.pass(e, shoot)
	expect("False")
	e.awaitShootCondition(shoot, gardencorev1beta1.ShootEveryNodeReady, "True", "Checked")

	t.Log("A reconciliation is pardoned until its first error.")
	e.askGardener(shoot, "reconcile")
	step.await(e)
	expect("Progressing")
	step.results <- errStep
	step.await(e)
	expect("False")
}

func TestGardenletCountsManagedResourcesTowardsTheShootsHealth(t *testing.T) {
	e := inProject(t, v1alpha1.PolicySpec{})
	e.runGardenlet(gardenlet.Options{CarePeriod: 100 * time.Millisecond, ControlPlane: func(ctx context.Context, o gardenlet.Operation) error {
		if err := o.Deploy(ctx, addon, fixture.Deployment(o.Namespace, "api", "1")); err != nil {
			return err
		}
		return o.Wait(ctx, addon)
	}})
	shoot := e.quietShoot("a")
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateSucceeded)
	e.awaitShootCondition(shoot, gardencorev1beta1.ShootControlPlaneHealthy, "True", "Checked")

	e.controlPlaneOf(shoot).crash("api")
	e.awaitShootCondition(shoot, gardencorev1beta1.ShootControlPlaneHealthy, "False", "DeploymentUnhealthy")
	e.awaitShootCondition(shoot, gardencorev1beta1.ShootSystemComponentsHealthy, "True", "Checked")
}

func TestGardenletGivesUpAtItsDeadlineUntilItIsAskedAgain(t *testing.T) {
	// The start of a retry cycle is stored in whole seconds, so this leaves at least two.
	const deadline = 3 * time.Second
	e, step := inProject(t, v1alpha1.PolicySpec{}), newHeldStep()
	e.runGardenlet(gardenlet.Options{ControlPlane: step.run, RetryDuration: deadline})
	shoot := e.quietShoot("a")
	step.await(e)
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateProcessing)
	time.Sleep(time.Until(shoot.Status.RetryCycleStartTime.Add(deadline)))
	step.results <- errStep
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateFailed)

	e.patch(shoot, fmt.Sprintf(noteOnShoot, "ignored"))
	e.askGardener(shoot, "reconcile")
	step.expectNone(e)

	e.askGardener(shoot, "retry")
	step.await(e)
	t.Log("Some error codes end the retries at once.")
	step.results <- helper.NewErrorWithCodes(errStep, gardencorev1beta1.ErrorInfraUnauthorized)
	e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateFailed)

	e.expectAdmitted(e.patch(shoot, setInPool(0, "maximum", "9")))
	step.pass(e, shoot)
}

func TestGardenletRedeploysTheControlPlaneBeforeADeletion(t *testing.T) {
	e, step := inProject(t, v1alpha1.PolicySpec{}), newHeldStep()
	e.runGardenlet(gardenlet.Options{ControlPlane: step.run})
	shoot := e.quietShoot("a")
	step.pass(e, shoot)
	namespace := &corev1.Namespace{}
	namespace.Name = shoot.Status.TechnicalID

	e.must(e.Client.Delete(t.Context(), shoot))
	step.await(e)
	step.results <- errStep
	step.await(e)
	if e.embeddedShoot(shoot).DeletionTimestamp == nil {
		t.Error("the Cluster does not show the deletion")
	}
	if e.must(e.Client.Get(t.Context(), client.ObjectKeyFromObject(namespace), namespace)); namespace.DeletionTimestamp != nil {
		t.Fatal("the deletion has not waited for the control plane")
	}

	step.results <- nil
	e.awaitDeletionOf(shoot)
	_, clusterErr := extensions.GetCluster(t.Context(), e.Client, namespace.Name)
	if err := e.Client.Get(t.Context(), client.ObjectKeyFromObject(namespace), namespace); !apierrors.IsNotFound(err) || !apierrors.IsNotFound(clusterErr) {
		t.Errorf("reading the namespace gives %v, and the Cluster %v", err, clusterErr)
	}
}

func TestGardenletWaitsWhileASystemComponentOfTheSeedIsIll(t *testing.T) {
	e, step := inProject(t, v1alpha1.PolicySpec{}), newHeldStep()
	seed := e
	seed.ns = "garden"
	seed.ship(seed.deployment("system", "1"))
	seed.crash("system")
	seed.awaitAddon(health.Unhealthy)

	e.runGardenlet(gardenlet.Options{ControlPlane: step.run})
	shoot := e.quietShoot("a")
	e.awaitShoot(shoot, "waiting", func() bool { return shoot.Status.LastOperation != nil })
	e.expectText(shoot.Status.LastOperation.Description, "SeedSystemComponentsHealthy")
	step.expectNone(e)

	seed.recover("system")
	seed.awaitAddon(health.Healthy)
	e.askGardener(shoot, "reconcile")
	step.pass(e, shoot)
}
