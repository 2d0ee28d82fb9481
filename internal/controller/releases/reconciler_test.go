package releases

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

// garden has a leader, and runs on synctest's clock.
type garden struct {
	*controllertest.Fixture
	*testing.T
	leader *reconciler
	shoots []*gardencorev1beta1.Shoot
}

func inGarden(t *testing.T, test func(*garden)) {
	synctest.Test(t, func(t *testing.T) {
		g := &garden{Fixture: controllertest.New(t), T: t}
		g.elect()
		test(g)
	})
}

// alone is the exchange of a cluster that has no seeds.
type alone struct{}

func (alone) Receive(context.Context, *releases.Ledger, *policy.Policy, bool) error { return nil }

func (alone) Send(context.Context, *releases.Ledger, *policy.Policy, []releases.Change) error {
	return nil
}

func (g *garden) elect() {
	g.leader = newReconciler(g.Server, alone{})
	for _, obj := range g.shoots {
		g.leader.inbox.put(event{kind: shoot.Kind, Object: obj})
	}
	g.leader.inbox.watching(shoot.Kind, func() bool { return true })
}

func stampOf(obj *gardencorev1beta1.Shoot) v1alpha1.Rollout {
	return v1alpha1.Rollout{At: metav1.Now(), Before: string(health.Healthy), Generation: 1, Brought: []v1alpha1.Release{{Kubernetes: obj.Spec.Kubernetes.Version}}}
}

// breakShoots adds Shoots that have just been upgraded, and are down.
func (g *garden) breakShoots(n int) {
	for range n {
		obj := controllertest.Shoot(fmt.Sprint("garden-", len(g.shoots)), gardencorev1beta1.ConditionFalse)
		guardtest.SignStamp(obj, stampOf(obj))
		g.Must(g.API.Create(g.Context(), obj))
		g.shoots = append(g.shoots, obj)
		g.leader.inbox.put(event{kind: shoot.Kind, Object: obj})
	}
}

func (g *garden) run(duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(releases.RoundEvery) {
		g.Must(g.leader.reconcile(g.Context()))
	}
}

func (g *garden) objects() []releasesv1alpha1.Release {
	var list releasesv1alpha1.ReleaseList
	g.Must(g.API.List(g.Context(), &list))
	return list.Items
}

// expect checks the one Release, and its summary.
func (g *garden) expect(verdict v1alpha1.ReleaseVerdict, pending, broken int32) *releasesv1alpha1.Release {
	g.Helper()
	objects, summary := g.objects(), g.Policy().Status.Releases
	if len(objects) != 1 || len(summary) != 1 {
		g.Fatalf("want one release, got %+v and %+v", objects, summary)
	}
	for _, record := range []v1alpha1.ReleaseRecord{*releases.RecordOf(&objects[0]), summary[0]} {
		if record.Verdict != verdict || record.Counts == nil || record.Counts.Pending != pending || record.Counts.Broken != broken {
			g.Fatalf("want %s with %d pending and %d broken, got %s with %+v", verdict, pending, broken, record.Verdict, record.Counts)
		}
	}
	return &objects[0]
}

func (g *garden) withBadRelease() *releasesv1alpha1.Release {
	g.breakShoots(3)
	g.run(time.Second)
	time.Sleep(5 * time.Minute)
	g.run(20 * time.Second)
	g.ExpectEvents("ReleaseHeld", 1)
	return g.expect(v1alpha1.ReleaseBad, 0, 3)
}

func (g *garden) setSummary(records ...v1alpha1.ReleaseRecord) {
	stored := g.Policy()
	stored.Status.Releases = records
	g.Must(g.API.Status().Update(g.Context(), stored))
}

func TestAReleaseThatBreaksShootsTurnsBad(t *testing.T) {
	inGarden(t, func(g *garden) {
		const shoots = 16 // They are observed in parallel.
		g.breakShoots(shoots)
		g.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
		g.run(5 * time.Second)
		g.ExpectWrites("under the kill switch", 0)

		g.SetPolicy(v1alpha1.PolicySpec{})
		g.run(30 * time.Second)
		g.ExpectWrites("in many rounds within the grace period", 2)
		g.expect(v1alpha1.ReleaseUnproven, shoots, 0)

		time.Sleep(5 * time.Minute)
		g.elect()
		g.run(30 * time.Second)
		g.ExpectWrites("in many rounds after it", 2)
		g.expect(v1alpha1.ReleaseBad, 0, shoots)
		g.ExpectEvents("ReleaseHeld", 1)
	})
}

func TestAClearanceMayArriveInTheMiddleOfARound(t *testing.T) {
	for name, store := range map[string]func(*garden, *releasesv1alpha1.Release){
		"as an update": func(g *garden, obj *releasesv1alpha1.Release) { g.Must(g.API.Update(g.Context(), obj)) },
		"as a new object": func(g *garden, obj *releasesv1alpha1.Release) {
			g.Must(g.API.Delete(g.Context(), obj))
			obj.ResourceVersion, obj.UID = "", "another"
			g.Must(g.API.Create(g.Context(), obj))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inGarden(t, func(g *garden) {
				obj := g.withBadRelease()
				obj.Spec.Cleared = &v1alpha1.Clearance{At: metav1.Now(), Reason: "the registry was down"}
				store(g, obj)
				// The rest of a round that has drawn its verdicts already.
				g.Must(g.leader.store.save(g.Context(), []releases.Change{{ID: obj.Spec.ReleaseID, Urgent: true}}, 0))
				g.Must(g.leader.summary.save(g.Context(), &g.leader.store, 0))
				g.run(2 * time.Second)
				g.expect(v1alpha1.ReleaseCleared, 0, 3)
			})
		})
	}
}

func TestAClearanceCountsFromTheReleaseAndFromAnOlderCommandLine(t *testing.T) {
	for name, clearIt := range map[string]func(*garden, *releasesv1alpha1.Release, *v1alpha1.Clearance){
		"in the Release": func(g *garden, obj *releasesv1alpha1.Release, clearance *v1alpha1.Clearance) {
			obj.Spec.Cleared = clearance
			g.Must(g.API.Update(g.Context(), obj))
			if got := releases.Judged(*releases.RecordOf(obj), v1alpha1.Releases{MinBroken: 3}).Verdict; got != v1alpha1.ReleaseCleared {
				g.Errorf("without a leader it is %s", got)
			}
		},
		"in the policy": func(g *garden, _ *releasesv1alpha1.Release, clearance *v1alpha1.Clearance) {
			record := g.Policy().Status.Releases[0]
			record.ReleaseFindings, record.Cleared = v1alpha1.ReleaseFindings{}, clearance
			g.setSummary(record)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inGarden(t, func(g *garden) {
				clearIt(g, g.withBadRelease(), &v1alpha1.Clearance{At: metav1.Now(), Reason: "the registry was down"})
				g.run(2 * time.Second)
				g.ExpectEvents("ReleaseFreed", 1)
				obj := g.expect(v1alpha1.ReleaseCleared, 0, 3)

				obj.Spec.Cleared = nil
				g.Must(g.API.Update(g.Context(), obj))
				g.run(2 * time.Second)
				g.expect(v1alpha1.ReleaseBad, 0, 3)
			})
		})
	}
}

func TestADeletedReleaseIsForgottenAndARestoredOneCounts(t *testing.T) {
	inGarden(t, func(g *garden) {
		obj := g.withBadRelease()
		g.Must(g.API.Delete(g.Context(), obj))
		g.run(2 * time.Second)
		g.ExpectEvents("ReleaseFreed", 1)
		if objects, summary := g.objects(), g.Policy().Status.Releases; len(objects)+len(summary) > 0 {
			g.Fatalf("there is still %+v and %+v", objects, summary)
		}

		obj.ResourceVersion = ""
		g.Must(g.API.Create(g.Context(), obj))
		g.run(2 * time.Second)
		g.expect(v1alpha1.ReleaseBad, 0, 3)
	})
}

func TestEveryRecordInThePolicyBecomesARelease(t *testing.T) {
	inGarden(t, func(g *garden) {
		var records []v1alpha1.ReleaseRecord
		for i := range 200 {
			record := guardtest.BadRelease(v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/a", Image: fmt.Sprint("a:", i)})[0]
			record.LastRollout = metav1.Now()
			records = append(records, record)
		}
		g.setSummary(records...)
		g.run(3 * time.Second)
		objects := g.objects()
		if len(objects) != 200 || len(g.Policy().Status.Releases) != 50 {
			g.Fatalf("there are %d Releases, and %d in the summary", len(objects), len(g.Policy().Status.Releases))
		}
		for _, obj := range objects {
			if obj.Status.Verdict != v1alpha1.ReleaseBad || len(obj.Status.Rollouts) != 3 {
				g.Fatalf("%s has %+v", obj.Name, obj.Status)
			}
		}
		g.ExpectWrites("for the migration", 201)
		g.run(45 * time.Second)
		g.ExpectWrites("at rest", 0)
	})
}

func TestNoStampIsLostBetweenTwoRoundsUnlessThatShows(t *testing.T) {
	inGarden(t, func(g *garden) {
		obj := controllertest.Shoot("garden-a", gardencorev1beta1.ConditionTrue)
		update := func(version string) {
			obj = obj.DeepCopy()
			obj.Generation, obj.Spec.Kubernetes.Version = obj.Generation+1, version
			stamp := stampOf(obj)
			stamp.Generation = obj.Generation - 1
			guardtest.SignStamp(obj, stamp)
			g.leader.inbox.put(event{kind: shoot.Kind, Object: obj})
		}
		isComplete := func() bool {
			return meta.IsStatusConditionTrue(g.Policy().Status.Conditions, v1alpha1.ConditionReleasesComplete)
		}
		update("1.34.2")
		update("1.34.3")
		if g.run(time.Second); len(g.objects()) != 2 || !isComplete() {
			g.Fatalf("there are %d Releases, and the conditions %v", len(g.objects()), g.Policy().Status.Conditions)
		}

		for range mostSuperseded + 2 {
			update("1.34.3")
		}
		g.run(time.Second)
		g.elect()
		if g.run(time.Second); isComplete() {
			g.Error("the bound does not show")
		}
		time.Sleep(boundShownFor)
		if g.run(time.Second); !isComplete() {
			g.Error("the bound still shows after a day")
		}
	})
}
