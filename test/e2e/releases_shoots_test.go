package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/gardenlet"
	"github.com/healthgate/healthgate/test/sandbox"
)

const nodesFail = gardencorev1beta1.ShootEveryNodeReady

// shootsIn creates healthy Shoots in one new project.
func (e env) shootsIn(count int, changes ...func(*gardencorev1beta1.Shoot)) (shoots []*gardencorev1beta1.Shoot) {
	e.Helper()
	project := e.in(e.T)
	for i := range count {
		shoot := fixture.Shoot(project.ns, fmt.Sprint("s", i))
		for _, change := range changes {
			change(shoot)
		}
		e.must(e.Client.Create(e.Context(), shoot))
		e.finishOperation(shoot)
		shoots = append(shoots, shoot)
	}
	return shoots
}

// tenants creates healthy Shoots, each in a project of its own.
func (e env) tenants(count int, changes ...func(*gardencorev1beta1.Shoot)) (shoots []*gardencorev1beta1.Shoot) {
	e.Helper()
	for range count {
		shoots = append(shoots, e.shootsIn(1, changes...)...)
	}
	return shoots
}

// finishOperation plays gardenlet, which reconciles and then reports. The named conditions have just turned False.
func (e env) finishOperation(shoot *gardencorev1beta1.Shoot, failing ...gardencorev1beta1.ConditionType) {
	e.Helper()
	patch, now := client.MergeFrom(shoot.DeepCopy()), metav1.Now()
	shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, fixture.ShootConditions(failing...)
	for i, c := range shoot.Status.Conditions {
		if slices.Contains(failing, c.Type) {
			shoot.Status.Conditions[i].LastTransitionTime, shoot.Status.Conditions[i].LastUpdateTime = now, now
		}
	}
	shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: "Reconcile", State: "Succeeded", Progress: 100, LastUpdateTime: now}
	e.must(e.Client.Status().Patch(e.Context(), shoot, patch))
}

func toImage(version string) string { return setInPool(0, "machine/image/version", `"`+version+`"`) }

// upgrade expects each Shoot to be given the machine image without a word, and reports how that went.
func (e env) upgrade(shoots []*gardencorev1beta1.Shoot, version string, failing ...gardencorev1beta1.ConditionType) {
	e.Helper()
	for _, shoot := range shoots {
		e.expectAdmitted(e.patch(shoot, toImage(version)))
		e.finishOperation(shoot, failing...)
	}
}

// tryingOn returns a dry run of the patch.
func (e env) tryingOn(shoot *gardencorev1beta1.Shoot, patch string) func() *outcome {
	return func() *outcome { return e.patch(shoot.DeepCopy(), patch, client.DryRunAll) }
}

func cappedAtThree(policy v1alpha1.PolicySpec) v1alpha1.PolicySpec {
	policy.Releases.MaxUnproven = 3
	return policy
}

// A replica remembers for a minute what it has admitted under the cap, so each test of it has a version of its own.
func TestOneProjectCannotUseUpTheCap(t *testing.T) {
	const version = "3.0.0"
	e := onShared(t, cappedAtThree(longGrace))
	large, second, others := e.shootsIn(4), e.shootsIn(2), e.tenants(2)
	expectHeld := func(shoot *gardencorev1beta1.Shoot) {
		t.Helper()
		o := e.tryingOn(shoot, toImage(version))()
		e.expect(o, knownBad, "")
		e.expectText(o.denial, "maxUnproven")
	}

	e.upgrade(large[:3], version)
	expectHeld(large[3])
	e.upgrade(second[:1], version)
	expectHeld(second[1])
	e.upgrade(others[:1], version)
	expectHeld(others[1])

	e.must(e.SetPolicy(t.Context(), cappedAtThree(shortGrace)))
	for _, shoot := range []*gardencorev1beta1.Shoot{large[3], second[1], others[1]} {
		e.awaitAnswer("", "", e.tryingOn(shoot, toImage(version)))
	}
}

func TestASuspectReleaseIsStillCapped(t *testing.T) {
	const version = "3.1.0"
	e := onShared(t, cappedAtThree(longGrace))
	onRelease, without, next := e.tenants(3), e.tenants(6), e.tenants(1)[0]
	e.upgrade(onRelease, version)
	// Only a cluster that the leader has seen healthy can show an outage.
	e.awaitRelease(version, func(r releaseRow) bool { return r.Pending == 3 })
	for _, shoot := range slices.Concat(without, onRelease) {
		e.finishOperation(shoot, nodesFail)
	}
	e.must(e.SetPolicy(t.Context(), cappedAtThree(shortGrace)))
	e.awaitRelease(version, func(r releaseRow) bool { return r.Verdict == "Suspect" })

	o := e.tryingOn(next, toImage(version))()
	if !slices.Equal(o.denied(), []string{knownBad}) || !strings.Contains(o.denial, "maxUnproven") {
		t.Errorf("want a denial for the cap, got:\n%s", o.text())
	}
	e.must(e.SetPolicy(t.Context(), shortGrace))
	e.awaitAnswer("", knownBad, e.tryingOn(next, toImage(version)))
}

func TestABadMachineImageIsHeldInAnyPoolAndWarnedOfInANewShoot(t *testing.T) {
	e := onShared(t, shortGrace)
	shoots := e.tenants(4)
	e.upgrade(shoots[:3], fixture.NextImage, nodesFail)
	e.awaitAnswer(knownBad, "", e.tryingOn(shoots[3], toImage(fixture.NextImage)))

	pool := func(op, path, version string) string {
		return fmt.Sprintf(`[{"op":%q,"path":"/spec/provider/workers/%s","value":
			{"name":"pool-c","minimum":1,"maximum":2,"machine":{"type":"large","image":{"name":"linux","version":%q}}}}]`, op, path, version)
	}
	e.expect(e.tryingOn(shoots[3], pool("add", "-", fixture.NextImage))(), knownBad, "")
	e.expect(e.tryingOn(shoots[3], pool("replace", "0", fixture.NextImage))(), knownBad, "")
	e.expectAdmitted(e.tryingOn(shoots[3], pool("add", "-", fixture.Image))())

	e.expectAdmitted(e.createShootOn(fixture.Image))
	e.expect(e.createShootOn(fixture.NextImage), "", knownBad)
}

func (e env) createShootOn(version string) *outcome {
	e.Helper()
	shoot := fixture.Shoot(e.in(e.T).ns, "new")
	shoot.Spec.Provider.Workers[0].Machine.Image.Version = &version
	return e.send(func(c client.Client) error { return c.Create(e.Context(), shoot) })
}

func TestFailingClosedAShootIsCreatedWhileHealthgateIsAway(t *testing.T) {
	e := withAPIsOnly.takeTurn(t, sandbox.WithValues("failClosed: true"), (*sandbox.Sandbox).AddHealthgate)
	shoot := e.shoot()
	e.Healthgate.Kill()
	e.expectText(fmt.Sprint(e.Client.Patch(t.Context(), shoot, client.RawPatch(patchType(minorUpgrade), []byte(minorUpgrade)))), "failed calling webhook")
	e.expectAdmitted(e.createShootOn(fixture.Image))
}

// operatedTenants runs the stand-in for gardenlet, and returns four healthy Shoots in projects of their own. The step
// rolls out the next machine image.
func (e env) operatedTenants(nextImage gardenlet.Step) (shoots []*gardencorev1beta1.Shoot) {
	e.Helper()
	everywhere := e
	everywhere.ns = metav1.NamespaceAll
	everywhere.runGardenlet(gardenlet.Options{CarePeriod: time.Second, Worker: func(ctx context.Context, o gardenlet.Operation) error {
		if *o.Shoot.Spec.Provider.Workers[0].Machine.Image.Version == fixture.NextImage {
			return nextImage(ctx, o)
		}
		return nil
	}})
	for range 4 {
		var err error
		e.ns, err = e.AddProject(e.Context(), fmt.Sprint("e2e-", namespaces.Add(1)))
		e.must(err)
		shoots = append(shoots, e.quietShoot("a"))
	}
	for _, shoot := range shoots {
		e.awaitShoot(shoot, "healthy", func() bool { return health.Shoot(shoot).State == health.Healthy })
	}
	return shoots
}

func TestTenantsQuotaErrorsDoNotBlameAMachineImage(t *testing.T) {
	e := inProject(t, shortGrace)
	shoots := e.operatedTenants(func(context.Context, gardenlet.Operation) error {
		return helper.NewErrorWithCodes(errors.New("the quota of cores is used up"), gardencorev1beta1.ErrorInfraQuotaExceeded)
	})
	for _, shoot := range shoots[:3] {
		e.expectAdmitted(e.patch(shoot, toImage(fixture.NextImage)))
		e.awaitLastError(shoot)
	}
	e.awaitGracePeriod()
	e.expectUnblamed(fixture.NextImage)
	e.expectAdmitted(e.tryingOn(shoots[3], toImage(fixture.NextImage))())
}

func TestAMachineImageIsBlamedWhileGardenletStillRetries(t *testing.T) {
	e := inProject(t, shortGrace)
	// gardenlet waits long for machines, and retries within milliseconds. So the state is Error only for a moment.
	shoots := e.operatedTenants(func(ctx context.Context, o gardenlet.Operation) error {
		if len(o.Shoot.Status.LastErrors) > 0 {
			<-ctx.Done()
		}
		return errors.New("the machines have not joined the cluster")
	})
	for _, shoot := range shoots[:3] {
		e.expectAdmitted(e.patch(shoot, toImage(fixture.NextImage)))
	}
	e.awaitRelease(fixture.NextImage, func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
	for _, shoot := range shoots[:3] {
		e.awaitOperation(shoot, gardencorev1beta1.LastOperationStateProcessing)
	}
	e.awaitAnswer(knownBad, "", e.tryingOn(shoots[3], toImage(fixture.NextImage)))
}
