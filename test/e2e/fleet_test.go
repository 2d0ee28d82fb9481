//go:build long

package e2e

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
	"github.com/healthgate/healthgate/test/sandbox"
)

var fleetSize = flag.Int("fleet", 30, "how many clusters the tests of releases roll through")

// fleet is a namespace for each cluster. Without a Cluster, each is a project of its own.
func (e env) fleet() []env {
	fleet := make([]env, *fleetSize)
	for i := range fleet {
		fleet[i] = e.in(e.T)
	}
	return fleet
}

// runningFleet has version 1 of the Deployment "dns" in each.
func (e env) runningFleet() []env { return e.clusters(*fleetSize, dns("1")) }

// onVersion counts the clusters whose Deployment has that tag.
func onVersion(fleet []env, tag string) (count int) {
	for _, c := range fleet {
		c.awaitApplied()
		var deployment appsv1.Deployment
		c.must(c.Client.Get(c.Context(), c.key("dns"), &deployment))
		if strings.HasSuffix(deployment.Spec.Template.Spec.Containers[0].Image, ":"+tag) {
			count++
		}
	}
	return count
}

// rollOutAtOnce rolls out with 20 writers that wait for nothing, and returns the clusters that were held. On a
// machine that is too slow, some pass unjudged with a warning, or are refused by a webhook that fails closed.
func (e env) rollOutAtOnce(fleet []env, tag string) (held []env, unjudged int) {
	e.Helper()
	var (
		writers errgroup.Group
		mutex   sync.Mutex
	)
	patches := make([]client.Patch, len(fleet))
	for i, c := range fleet {
		patches[i] = client.RawPatch(types.MergePatchType, []byte(pointTo(c.writeSecret(c.deployment("dns", tag)))))
	}
	writers.SetLimit(20)
	for i, c := range fleet {
		o := &outcome{}
		writer := e.clientFor(o)
		writers.Go(func() error {
			err := writer.Patch(c.Context(), fixture.ManagedResource(c.ns, addon), patches[i])
			mutex.Lock()
			defer mutex.Unlock()
			switch {
			case err == nil && (strings.Contains(o.text(), "time ran out") || strings.Contains(o.text(), "the last rollout is not known")):
				unjudged++
			case err == nil:
			case strings.Contains(err.Error(), "denied the request: known-bad-release"), strings.Contains(err.Error(), "failed calling webhook"):
				held = append(held, c)
			default:
				return err
			}
			return nil
		})
	}
	e.must(writers.Wait())
	return held, unjudged
}

func onOwnSeed(t *testing.T, policy v1alpha1.PolicySpec) env {
	t.Helper()
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddHealthgate)
	e.must(e.SetPolicy(t.Context(), policy))
	return e
}

func TestFleetIsSparedABrokenImage(t *testing.T) {
	e := onOwnSeed(t, shortGrace)
	fleet := e.runningFleet()
	ship := func(c env, tag string) *outcome { return c.rollOut(c.deployment("dns", tag)) }

	broken := inBatches(e, fleet, "broken", func(c env) *outcome { return ship(c, "broken") })
	spared := onVersion(fleet, "1")
	if t.Logf("%d broke, and %d keep the old image", broken, spared); broken != 3 || spared != len(fleet)-3 {
		t.Fatal("want 3 broken")
	}
	e.eventually(func() error {
		if held := e.metric(`healthgate_releases{verdict="Bad"}`); held != 1 {
			return fmt.Errorf("the metric counts %d bad releases", held)
		}
		return nil
	})
	inDefault := e
	inDefault.ns = metav1.NamespaceDefault
	e.expectText(inDefault.awaitEvent("ReleaseHeld").Message, "3 broken, 0 proven")

	t.Log("The verdict outlasts a rollback, an edit of the stamp and a restart.")
	first, last := fleet[0], fleet[len(fleet)-1]
	e.expectAdmitted(ship(first, "1"))
	mr := first.managedResource()
	stamp := mr.Annotations[v1alpha1.AnnotationRollout]
	for _, value := range []string{`"{}"`, "null"} {
		e.patch(mr, fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, v1alpha1.AnnotationRollout, value))
		if got := mr.Annotations[v1alpha1.AnnotationRollout]; got != stamp {
			t.Errorf("the stamp was changed to %q", got)
		}
	}
	e.must(e.Healthgate.Stop())
	e.must(e.AddHealthgate(t.Context()))
	e.expect(ship(first, "broken"), knownBad, "")
	e.expect(ship(last, "broken"), knownBad, "")

	if held, _ := e.rollOutAtOnce(fleet, "fixed"); len(held) > 0 || onVersion(fleet, "fixed") != len(fleet) {
		t.Fatalf("the fixed image was held in %d clusters", len(held))
	}
	awaitHealthy(fleet)
	e.expect(last.tryRollOut(last.deployment("dns", "broken")), knownBad, "")

	bad := e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" })
	e.expectText(e.kubectl(2, "", "healthgate", "releases", "clear", "nothing", "--reason", "x"), "there is no release")
	e.expectText(e.kubectl(0, "", "healthgate", "releases", "clear", bad.Name, "--reason", "the registry was down"), "Cleared")
	inDefault.awaitEvent("ReleaseFreed")
	e.expectAdmitted(last.tryRollOut(last.deployment("dns", "broken")))
}

func TestFleetIsSparedByTheCapWhenWritersDoNotWait(t *testing.T) {
	e := onOwnAlone(t, (*sandbox.Sandbox).AddSeedAPIs, (*sandbox.Sandbox).AddControllers)
	e.installBehindService("failClosed: true")
	replicas := e.addReplicas(2)
	policy := shortGrace
	policy.Releases.MaxUnproven = 5
	e.must(e.SetPolicy(t.Context(), policy))
	fleet := e.runningFleet()

	for _, c := range fleet[:12] {
		c.expectAdmitted(c.tryRollOut(c.deployment("dns", "broken"))) // A dry run takes no place.
	}
	_, early := e.rollOutAtOnce(fleet, "broken")
	e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" })
	_, late := e.rollOutAtOnce(fleet, "broken")
	broken := onVersion(fleet, "broken")
	if t.Logf("%d of %d broke, and %d updates went unjudged", broken, len(fleet), early+late); broken > 10+early+late {
		t.Error("want at most 10 of those that were judged")
	}
	for i, replica := range replicas {
		if e.metricOf(replica, `healthgate_decisions_total{action="deny",dry_run="false",rule="known-bad-release"}`) == 0 {
			t.Errorf("replica %d denied nothing", i)
		}
	}

	e.eventually(func() error {
		if fleet, _ = e.rollOutAtOnce(fleet, "fixed"); len(fleet) > 0 {
			return fmt.Errorf("the fixed image is held in %d clusters", len(fleet))
		}
		return nil
	})
}

func TestFleetGetsAGoodReleaseWhateverElseFails(t *testing.T) {
	e := onOwnSeed(t, v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: 15 * time.Second}})
	fleet := e.runningFleet()
	tenth, third := len(fleet)/10, len(fleet)/3
	ship := func(fleet []env, tag string) {
		if held, _ := e.rollOutAtOnce(fleet, tag); len(held) > 0 {
			t.Fatalf("version %s was held in %d clusters", tag, len(held))
		}
	}
	// breakNow does not wait for each, so that all fail at once.
	breakNow := func(fleet []env) {
		for _, c := range fleet {
			c.must(c.SetPodsWorking(t.Context(), c.ns, "dns", false))
		}
	}

	t.Log("A tenth is broken already, goes first, and stays broken on the new version.")
	for _, c := range fleet[:tenth] {
		c.crash("dns")
	}
	ship(fleet[:tenth], "2")
	awaitHealthy(fleet[:tenth])
	breakNow(fleet[:tenth])
	e.awaitRelease("2", func(r releaseRow) bool { return r.Pending+r.Proven+r.Broken == 0 })
	ship(fleet[tenth:], "2")
	awaitHealthy(fleet[tenth:])

	t.Log("A third fails at once, and among them all that have the next version.")
	fleet = fleet[tenth:]
	ship(fleet[:4], "3")
	awaitHealthy(fleet[:4])
	breakNow(fleet[:third])
	e.awaitRelease("3", func(r releaseRow) bool { return r.Broken == 4 && r.Verdict == "Suspect" })
	last := fleet[len(fleet)-1]
	e.expect(last.tryRollOut(last.deployment("dns", "3")), "", knownBad)
	ship(fleet[4:], "3")
}

func TestFleetOfShootsIsSparedABrokenMachineImage(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddGardenAPIs, (*sandbox.Sandbox).AddHealthgate)
	e.must(e.SetPolicy(t.Context(), shortGrace))
	var shoots []*gardencorev1beta1.Shoot
	for _, c := range e.fleet() {
		shoots = append(shoots, c.shoot())
	}
	// update also plays gardenlet, which reconciles and then reports.
	update := func(shoot *gardencorev1beta1.Shoot, version string, failing ...gardencorev1beta1.ConditionType) *outcome {
		o := e.patch(shoot, setInPool(0, "machine/image/version", `"`+version+`"`))
		if o.denial == "" {
			patch := client.MergeFrom(shoot.DeepCopy())
			shoot.Status.ObservedGeneration, shoot.Status.Conditions = shoot.Generation, fixture.ShootConditions(failing...)
			shoot.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: "Reconcile", State: "Succeeded", Progress: 100, LastUpdateTime: metav1.Now()}
			e.must(e.Client.Status().Patch(t.Context(), shoot, patch))
		}
		return o
	}

	broken := inBatches(e, shoots, "2.1.0", func(shoot *gardencorev1beta1.Shoot) *outcome {
		return update(shoot, "2.1.0", gardencorev1beta1.ShootEveryNodeReady)
	})
	if t.Logf("%d of %d broke", broken, len(shoots)); broken != 3 {
		t.Fatal("want 3")
	}
	for _, shoot := range shoots {
		if o := update(shoot, "2.2.0"); o.denial != "" {
			t.Fatalf("the fixed image is held: %s", o.denial)
		}
	}
	e.awaitRelease("2.2.0", func(r releaseRow) bool { return r.Verdict == "Proven" })

	stamp := shoots[0].Annotations[v1alpha1.AnnotationRollout]
	patch := client.MergeFrom(shoots[0].DeepCopy())
	shoots[0].Annotations[v1alpha1.AnnotationRollout] = "{}"
	e.must(e.Client.Status().Patch(t.Context(), shoots[0], patch))
	if got := shoots[0].Annotations[v1alpha1.AnnotationRollout]; got != stamp {
		t.Errorf("the stamp was changed to %q through the status", got)
	}
}
