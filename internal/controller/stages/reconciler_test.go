package stages

import (
	"fmt"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/stages"
)

const day = 24 * time.Hour

var image = v1alpha1.ReleaseID{Provider: "demo", Image: "linux:2"}

// garden offers that image, which must soak for a week in evaluation Shoots.
type garden struct {
	*controllertest.Fixture
	t       *testing.T
	now     time.Time
	profile *gardencorev1beta1.CloudProfile
}

func staged() v1alpha1.PolicySpec {
	return v1alpha1.PolicySpec{Releases: v1alpha1.Releases{MaxWait: &metav1.Duration{Duration: 30 * day}, Stages: &v1alpha1.Stages{
		{Name: "early", Purposes: []string{"evaluation"}, Labels: map[string]v1alpha1.LabelValue{"staged": "true"}, Soak: &metav1.Duration{Duration: 7 * day}},
		{Name: "late"},
	}}}
}

func newGarden(t *testing.T) *garden {
	profile := &gardencorev1beta1.CloudProfile{ObjectMeta: metav1.ObjectMeta{Name: "demo"}, Spec: gardencorev1beta1.CloudProfileSpec{
		Type: "demo", MachineImages: []gardencorev1beta1.MachineImage{{Name: "linux", Versions: []gardencorev1beta1.MachineImageVersion{
			{ExpirableVersion: gardencorev1beta1.ExpirableVersion{Version: "2"}},
		}}},
	}}
	g := &garden{controllertest.New(t, profile), t, guardtest.Now, profile}
	g.SetPolicy(staged())
	return g
}

// after runs a round once that time has passed. Each has a new reconciler, as after a change of leader.
func (g *garden) after(d time.Duration) {
	g.now = g.now.Add(d)
	g.Reconcile(&reconciler{Server: g.Server, now: func() time.Time { return g.now }})
}

// expect runs a round, and checks what the late stage then waits for.
func (g *garden) expect(when string, d time.Duration, want stages.Cause) {
	g.t.Helper()
	g.after(d)
	current, err := g.Policies.Current(g.t.Context())
	g.Must(err)
	version, found := stages.Find(current, image)
	if got := stages.WaitOf(current, version, 1, g.now).Cause; !found || got != want {
		g.t.Errorf("%s: want %q, got %q from %+v", when, want, got, version)
	}
}

// add creates an evaluation Shoot in a project of its own. It was healthy, has just taken the image, and is healthy on it.
func (g *garden) add(project string, edits ...func(*gardencorev1beta1.Shoot)) *gardencorev1beta1.Shoot {
	shoot := controllertest.Shoot(project, gardencorev1beta1.ConditionTrue)
	shoot.Labels, shoot.Spec.Purpose = map[string]string{"staged": "true"}, new(gardencorev1beta1.ShootPurposeEvaluation)
	shoot.Status.LastOperation.LastUpdateTime = metav1.NewTime(g.now)
	shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{{
		Name: "pool", Minimum: 1, Maximum: 1, Machine: gardencorev1beta1.Machine{Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("2")}},
	}}
	g.stamp(shoot, "Healthy", 1)
	for _, edit := range edits {
		edit(shoot)
	}
	g.Must(g.API.Create(g.t.Context(), shoot))
	return shoot
}

func (g *garden) stamp(shoot *gardencorev1beta1.Shoot, before string, generation int64) {
	guardtest.SignStamp(shoot, v1alpha1.Rollout{At: metav1.NewTime(g.now), Before: before, Generation: generation, Brought: []v1alpha1.Release{{To: "pool", Image: image.Image}}})
}

func (g *garden) edit(shoot *gardencorev1beta1.Shoot, edit func(*gardencorev1beta1.Shoot)) {
	edit(shoot)
	g.Must(g.API.Update(g.t.Context(), shoot))
}

func (g *garden) fails(shoot *gardencorev1beta1.Shoot) {
	shoot.Status.Conditions[0].Status, shoot.Status.Conditions[0].LastTransitionTime = gardencorev1beta1.ConditionFalse, metav1.NewTime(g.now)
}

func recovers(shoot *gardencorev1beta1.Shoot) {
	shoot.Status.Conditions[0].Status = gardencorev1beta1.ConditionTrue
}

func sleeps(asleep bool) func(*gardencorev1beta1.Shoot) {
	return func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.Hibernation, shoot.Status.IsHibernated = &gardencorev1beta1.Hibernation{Enabled: &asleep}, asleep
	}
}

func TestASoakCountsOnlyTheTimeInWhichAShootIsHealthy(t *testing.T) {
	g := newGarden(t)
	g.expect("with an empty stage", 0, stages.Unproven)
	shoot := g.add("a")
	g.expect("with a healthy Shoot", day, stages.Soaking)
	g.ExpectWrites("so far", 2)
	g.expect("at rest", 3*day, stages.Soaking)
	g.ExpectWrites("at rest", 0)

	g.edit(shoot, sleeps(true))
	g.expect("while it is hibernated", day, stages.Unproven)
	g.edit(shoot, sleeps(false))
	g.expect("once it is awake", 5*day, stages.Soaking)
	g.Must(g.API.Delete(t.Context(), shoot))
	g.add("b", func(created *gardencorev1beta1.Shoot) { created.Annotations = nil })
	g.expect("with one that was created on it", 3*day-time.Second, stages.Soaking)
	g.expect("after a week in all", time.Second, "")
	g.ExpectWrites("for two pauses and a start", 3)
	g.expect("later", day, "")
	g.ExpectWrites("later", 0)
	if offered := g.Policy().Status.Versions[0].Offered; !offered.Time.Equal(guardtest.Now) {
		t.Errorf("maxWait counts from %s", offered)
	}
}

func TestWhichShootsProveNothing(t *testing.T) {
	g := newGarden(t)
	for name, edit := range map[string]func(*gardencorev1beta1.Shoot){
		"another-stage":    func(s *gardencorev1beta1.Shoot) { s.Labels = nil },
		"another-provider": func(s *gardencorev1beta1.Shoot) { s.Spec.Provider.Type = "other" },
		"no-nodes":         func(s *gardencorev1beta1.Shoot) { s.Spec.Provider.Workers[0].Minimum = 0 },
		"updated-by-hand": func(s *gardencorev1beta1.Shoot) {
			s.Spec.Provider.Workers[0].UpdateStrategy = new(gardencorev1beta1.ManualInPlaceUpdate)
		},
		"not-yet-applied": func(s *gardencorev1beta1.Shoot) { g.stamp(s, "Healthy", s.Generation) },
		"rolling":         func(s *gardencorev1beta1.Shoot) { s.Status.LastOperation.State = "Processing" },
		"ill-before":      func(s *gardencorev1beta1.Shoot) { g.stamp(s, "Unhealthy", 1); g.fails(s) },
		"created-ill":     func(s *gardencorev1beta1.Shoot) { s.Annotations = nil; g.fails(s) },
		"out-of-quota": func(s *gardencorev1beta1.Shoot) {
			g.fails(s)
			s.Status.LastErrors = []gardencorev1beta1.LastError{{Codes: []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorInfraQuotaExceeded}}}
		},
	} {
		shoot := g.add(name, edit)
		g.expect(name, time.Hour, stages.Unproven)
		g.Must(g.API.Delete(t.Context(), shoot))
	}
}

func TestABreakOutlastsItsShootAndItsRelease(t *testing.T) {
	g := newGarden(t)
	g.add("sound")
	broken := g.add("broken", func(s *gardencorev1beta1.Shoot) { s.Spec.Provider.Workers[0].Machine.Image.Version = new("1") })
	g.Policies.SetRecord("r", &v1alpha1.ReleaseRecord{ReleaseID: image, Rollouts: []v1alpha1.ReleaseRollout{
		{Object: "broken/a", Outcome: v1alpha1.OutcomeBroken, Left: true, FailedAt: metav1.NewTime(g.now)},
	}})
	g.expect("after a rollback", 0, stages.Stopped)
	g.ExpectEvents("VersionStopped", 1)
	if stopped := testutil.ToFloat64(metrics.StagedVersions.WithLabelValues("stopped")); stopped != 1 {
		t.Errorf("%v versions are counted as stopped", stopped)
	}
	g.Policies.SetRecord("r", nil)
	g.Must(g.API.Delete(t.Context(), broken))
	g.expect("without both", 10*day, stages.Stopped)
	g.Policies.SetRecord("r", &v1alpha1.ReleaseRecord{ReleaseID: image, Rollouts: []v1alpha1.ReleaseRollout{{Object: "broken/a", Outcome: v1alpha1.OutcomePending}}})
	g.expect("during a second try", time.Minute, stages.Stopped)
	g.ExpectEvents("VersionStopped", 0)
	g.ExpectWrites("in all", 1)
}

func TestALateFailureStopsAVersionUntilItIsCuredOrCleared(t *testing.T) {
	g := newGarden(t)
	g.add("sound")
	shoot := g.add("late")
	g.after(0)
	g.expect("after the soak", 8*day, "")
	g.edit(shoot, g.fails)
	g.expect("within the grace period", time.Minute, "")
	g.expect("after it", time.Hour, stages.Stopped)
	g.edit(shoot, recovers)
	g.expect("after a recovery", time.Hour, "")

	g.edit(shoot, g.fails)
	record := v1alpha1.ReleaseRecord{ReleaseID: image, Rollouts: []v1alpha1.ReleaseRollout{{Object: "late/a", Outcome: v1alpha1.OutcomeNone}}}
	g.Policies.SetRecord("r", &record)
	g.expect("while the ledger blames another release", time.Hour, "")
	g.Policies.SetRecord("r", nil)
	g.expect("after a second failure", time.Hour, stages.Stopped)
	g.Policies.SetRecord("r", &v1alpha1.ReleaseRecord{ReleaseID: image, Cleared: &v1alpha1.Clearance{At: metav1.NewTime(g.now)}})
	g.expect("after a clearance", time.Hour, "")
	g.Policies.SetRecord("r", nil)
	g.expect("once the cleared Release is gone", day, "")
}

func TestAStopPausesTheSoakOfLaterStages(t *testing.T) {
	g, spec := newGarden(t), staged()
	*spec.Releases.Stages = append(v1alpha1.Stages{{Name: "canary", Labels: map[string]v1alpha1.LabelValue{"canary": "true"}}}, *spec.Releases.Stages...)
	g.SetPolicy(spec)
	g.add("canary", g.fails, func(s *gardencorev1beta1.Shoot) { s.Labels["canary"] = "true" })
	g.add("early")
	g.after(time.Hour)
	g.after(8 * day)
	if early := stages.ProgressIn(g.Policy().Status.Versions[0], "early"); early.Projects != 1 || early.Soaked.Duration > 0 || !early.SoakingSince.IsZero() {
		t.Errorf("the stage after the broken one has %+v", early)
	}
}

func TestOneProjectDoesNotStopAVersionInALargeStage(t *testing.T) {
	g := newGarden(t)
	var sound []*gardencorev1beta1.Shoot
	for i := range 10 {
		sound = append(sound, g.add(fmt.Sprint("sound-", i)))
		g.add("large", g.fails, func(s *gardencorev1beta1.Shoot) { s.Name = fmt.Sprint("s", i) })
	}
	g.expect("with one project in eleven", time.Hour, stages.Soaking)
	for _, shoot := range sound[1:] {
		g.edit(shoot, sleeps(true))
	}
	g.expect("at night", time.Hour, stages.Soaking)
	g.edit(sound[0], g.fails)
	g.expect("with two in eleven", time.Hour, stages.Stopped)
}

func TestAVersionIsListedWhileMaintenanceCanPickIt(t *testing.T) {
	g := newGarden(t)
	g.profile.Spec.MachineImages, g.profile.Spec.Kubernetes.Versions = nil, []gardencorev1beta1.ExpirableVersion{
		{Version: "1.9.3", Classification: new(gardencorev1beta1.ClassificationPreview)},
		{Version: "1.9.2", Lifecycle: []gardencorev1beta1.LifecycleStage{
			{Classification: gardencorev1beta1.ClassificationPreview},
			{Classification: gardencorev1beta1.ClassificationSupported, StartTime: new(metav1.NewTime(g.now.Add(day)))},
		}},
		{Version: "1.9.1", Classification: new(gardencorev1beta1.ClassificationDeprecated), ExpirationDate: new(metav1.NewTime(g.now.Add(day)))},
	}
	g.Must(g.API.Update(t.Context(), g.profile))
	for i, want := range []string{"1.9.1", "1.9.2"} {
		g.after(time.Duration(i) * day)
		if got := g.Policy().Status.Versions; len(got) != 1 || got[0].Kubernetes != want || !got[0].Offered.Time.Equal(g.now) {
			t.Errorf("want only %s, offered just now, got %+v", want, got)
		}
	}
}

func TestTheBoundShowsAndDisplacesNoVersion(t *testing.T) {
	g := newGarden(t)
	g.after(0)
	for i := range stages.MostVersions + 1 {
		g.profile.Spec.Kubernetes.Versions = append(g.profile.Spec.Kubernetes.Versions, gardencorev1beta1.ExpirableVersion{Version: fmt.Sprint("1.9.", i)})
	}
	g.Must(g.API.Update(t.Context(), g.profile))
	g.expect("past the bound", day, stages.Unproven)
	g.after(day)
	g.ExpectWrites("in three rounds", 2)
	status, unlisted := g.Policy().Status, testutil.ToFloat64(metrics.StagedVersions.WithLabelValues("unlisted"))
	if len(status.Versions) != stages.MostVersions || unlisted != 2 || !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionStagesComplete) {
		t.Errorf("%d are listed and %v not, with the conditions %+v", len(status.Versions), unlisted, status.Conditions)
	}
}

func TestTheKillSwitchKeepsTheVersionsAndTheEndOfStagesRemovesThem(t *testing.T) {
	g := newGarden(t)
	g.after(0)
	g.ExpectWrites("at first", 1)
	off := staged()
	off.Mode = v1alpha1.ModeOff
	g.SetPolicy(off)
	g.add("a")
	g.expect("under the kill switch", day, stages.Unproven)
	g.ExpectWrites("under the kill switch", 0)

	g.SetPolicy(v1alpha1.PolicySpec{})
	g.after(0)
	g.after(day)
	g.ExpectWrites("without stages", 1)
	if status := g.Policy().Status; len(status.Versions)+len(status.Conditions) > 0 {
		t.Errorf("the status is %+v", status)
	}
}
