package shoot

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/stages"
)

const day = 24 * time.Hour

func ago(d time.Duration) metav1.Time { return metav1.NewTime(guardtest.Now.Add(-d)) }

// maintenance gives a healthy production Shoot the image linux:2, which was offered a day ago. The present is a Sunday.
type maintenance struct {
	guardtest.World
	old, shoot *gardencorev1beta1.Shoot
	version    v1alpha1.StagedVersion
	records    []v1alpha1.ReleaseRecord
	user       string
}

func newMaintenance(t *testing.T) *maintenance {
	m := &maintenance{World: guardtest.World{TB: t}, user: stages.MaintenanceUser}
	m.Policy.Releases = v1alpha1.Releases{MaxWait: &metav1.Duration{Duration: 10 * day}, Stages: &v1alpha1.Stages{
		{Name: "canary", Labels: map[string]v1alpha1.LabelValue{"canary": "true"}},
		{Name: "early", Purposes: []string{"evaluation"}, Soak: &metav1.Duration{Duration: 2 * day}},
		{Name: "late", Purposes: []string{"production"}},
	}}
	m.version = v1alpha1.StagedVersion{ReleaseID: v1alpha1.ReleaseID{Provider: "demo", Image: "linux:2"}, Offered: ago(day)}
	m.old = &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "garden-a", Name: "a", Generation: 3}}
	m.old.Spec.CloudProfile, m.old.Spec.Purpose = &gardencorev1beta1.CloudProfileReference{Name: "demo"}, new(gardencorev1beta1.ShootPurposeProduction)
	m.old.Spec.Kubernetes.Version = "1.9.1"
	m.old.Spec.Provider = gardencorev1beta1.Provider{Type: "demo", Workers: []gardencorev1beta1.Worker{{
		Name: "pool", Minimum: 1, Maximum: 2, Machine: gardencorev1beta1.Machine{Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("1")}},
	}}}
	m.old.Status.ObservedGeneration, m.old.Status.Conditions = 3, []gardencorev1beta1.Condition{guardtest.Condition("SystemComponentsHealthy", "True", day)}
	m.shoot = m.old.DeepCopy()
	m.shoot.Spec.Provider.Workers[0].Machine.Image.Version = new("2")
	return m
}

func (m *maintenance) env() *guard.Env {
	env := m.Env()
	env.User, env.Policy.Versions, env.Policy.Records = m.user, []v1alpha1.StagedVersion{m.version}, m.records
	return env
}

func (m *maintenance) stage(i int) *v1alpha1.Stage { return &(*m.Policy.Releases.Stages)[i] }

func (m *maintenance) soakSince(d time.Duration) {
	m.version.Stages = append(m.version.Stages, v1alpha1.StageProgress{Name: "early", Projects: 1, SoakingSince: ago(d)})
}

func (m *maintenance) breakStage(name string) {
	m.version.Stages = append(m.version.Stages, v1alpha1.StageProgress{Name: name, Projects: 1, Broken: []v1alpha1.BrokenShoot{{Object: "garden-other/b"}}})
}

func (m *maintenance) fallIll(age time.Duration) {
	m.old.Status.Conditions[0] = guardtest.Condition("ObservabilityComponentsHealthy", "False", age)
}

func (m *maintenance) waitSince(d time.Duration, state gardencorev1beta1.LastOperationState, reason string) {
	m.old.Annotations = map[string]string{v1alpha1.AnnotationWaitingSince: guardtest.Ago(d)}
	m.old.Status.LastMaintenance = &gardencorev1beta1.LastMaintenance{State: state, TriggeredTime: ago(day), FailureReason: &reason}
}

func profileWith(spec string) []string {
	return []string{guardtest.Object("core.gardener.cloud/v1beta1 CloudProfile", "demo", "spec: {type: demo, "+spec+"}")}
}

func TestWhatAStageWaitsFor(t *testing.T) {
	const denied, warned = "deny stage-not-reached: ", "warn stage-not-reached: "
	const wait = `request: stage-not-reached: this update brings`
	for name, c := range map[string]struct {
		edit func(*maintenance)
		want string
	}{
		"an empty stage":  {func(*maintenance) {}, denied + `the stage "late": it must first be healthy for 2d in the stage "early", where no Shoot is healthy on it now`},
		"the latest time": {func(*maintenance) {}, denied + "until 2026-03-10T12:00:00Z at the latest"},
		"soaking":         {func(m *maintenance) { m.soakSince(day) }, denied + "which will take until 2026-03-02T12:00:00Z"},
		"soaked":          {func(m *maintenance) { m.soakSince(2 * day) }, ""},
		"soaked two stages before": {func(m *maintenance) {
			m.version.Stages = []v1alpha1.StageProgress{{Name: "canary", Projects: 1, SoakingSince: ago(3 * day)}}
		}, denied + `in the stage "early"`},
		"broke the stage before":  {func(m *maintenance) { m.breakStage("early") }, denied + `it broke Shoots in the stage "early"`},
		"broke two stages before": {func(m *maintenance) { m.soakSince(2 * day); m.breakStage("canary") }, denied + `it broke Shoots in the stage "canary"`},
		"maxWait":                 {func(m *maintenance) { m.version.Offered = ago(10 * day) }, ""},
		"maxWait after a break":   {func(m *maintenance) { m.breakStage("early"); m.version.Offered = ago(10 * day) }, warned + "maxWait has passed"},
		"maxWait and a bad release": {func(m *maintenance) {
			m.version.Offered, m.records = ago(29*day), guardtest.BadRelease(m.version.ReleaseID)
		}, "deny known-bad-release"},

		"another weekday": {func(m *maintenance) { m.soakSince(2 * day); m.stage(2).Weekdays = []string{"Monday", "Saturday"} }, denied + "only on Monday, Saturday (UTC)"},
		"its weekday":     {func(m *maintenance) { m.soakSince(2 * day); m.stage(2).Weekdays = []string{"Monday", "Sunday"} }, ""},
		"another weekday at maxWait": {func(m *maintenance) {
			m.soakSince(2 * day)
			m.stage(2).Weekdays, m.version.Offered = []string{"Monday"}, ago(10*day)
		}, ""},
		"the first stage's weekday": {func(m *maintenance) {
			m.shoot.Labels, m.stage(0).Weekdays = map[string]string{"canary": "true"}, []string{"Monday"}
		}, denied + `the stage "canary"`},

		"in two stages":       {func(m *maintenance) { m.shoot.Labels = map[string]string{"canary": "true"} }, ""},
		"another label value": {func(m *maintenance) { m.shoot.Labels = map[string]string{"canary": "false"} }, denied + `the stage "late"`},
		"in no stage":         {func(m *maintenance) { m.shoot.Spec.Purpose = new(gardencorev1beta1.ShootPurposeTesting) }, ""},
		"without a purpose":   {func(m *maintenance) { m.shoot.Spec.Purpose = nil }, denied + `the stage "early": it must first be healthy for 5m`},
		"no stages":           {func(m *maintenance) { m.Policy.Releases = v1alpha1.Releases{} }, ""},
		"no new version":      {func(m *maintenance) { m.shoot = m.old.DeepCopy() }, ""},
		"not on record":       {func(m *maintenance) { m.version.Provider = "other" }, warned + "has not been through the stages"},
		"a Kubernetes patch": {func(m *maintenance) {
			m.shoot = m.old.DeepCopy()
			m.shoot.Spec.Kubernetes.Version, m.version.Kubernetes, m.version.Image = "1.9.2", "1.9.2", ""
		}, denied + "Kubernetes 1.9.2"},

		"the owner":             {func(m *maintenance) { m.user = "owner" }, warned + "only Gardener's maintenance waits"},
		"a tenant's look-alike": {func(m *maintenance) { m.user = "system:serviceaccount:garden-a:gardener-controller-manager" }, warned + "only Gardener's"},
		"a configured user":     {func(m *maintenance) { m.user, m.Policy.Releases.MaintenanceUser = "gcm", "gcm" }, denied},
		"a typo in that user":   {func(m *maintenance) { m.Policy.Releases.MaintenanceUser = "gmc" }, denied},
		"maintenance as an unknown user": {func(m *maintenance) {
			m.user, m.old.Status.LastMaintenance = "gcm", &gardencorev1beta1.LastMaintenance{State: "Processing", TriggeredTime: ago(time.Second)}
		}, warned + `it is by "gcm". If that is gardener-controller-manager, an operator must set releases.maintenanceUser`},

		"forced": {func(m *maintenance) {
			m.Live = profileWith("machineImages: [{name: linux, versions: [{version: '2'}, {version: '1', expirationDate: " + guardtest.Ago(time.Hour) + "}]}]")
		}, warned + "has expired"},
		"not yet forced": {func(m *maintenance) {
			m.Live = profileWith("machineImages: [{name: linux, versions: [{version: '2'}, {version: '1', expirationDate: " + guardtest.Ago(-time.Hour) + "}]}]")
		}, denied},
		"an unreadable profile": {func(m *maintenance) { m.Unreadable = map[string]error{"demo": errors.New("no")} }, warned + "may be forced"},
		"hibernated":            {func(m *maintenance) { m.old.Status.IsHibernated = true }, denied},
		"unhealthy":             {func(m *maintenance) { m.fallIll(time.Hour) }, warned + "this may be the cure"},
		"its reconciliation keeps failing": {func(m *maintenance) {
			m.old.Status.LastErrors = []gardencorev1beta1.LastError{{Description: "image not found", LastUpdateTime: new(ago(time.Second))}}
		}, warned + "this may be the cure"},
		"its quota is used up": {func(m *maintenance) {
			m.old.Status.LastErrors = []gardencorev1beta1.LastError{{Codes: []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorInfraQuotaExceeded}}}
		}, denied},
		"unhealthy for a while":           {func(m *maintenance) { m.fallIll(time.Minute) }, denied},
		"unhealthy, and it broke a stage": {func(m *maintenance) { m.fallIll(time.Hour); m.breakStage("early") }, denied},
		"unhealthy on its last update, and it broke a stage": {func(m *maintenance) {
			m.fallIll(time.Hour)
			m.breakStage("early")
			m.records = []v1alpha1.ReleaseRecord{{
				ReleaseID: v1alpha1.ReleaseID{Provider: "demo", Image: "linux:1"}, Rollouts: []v1alpha1.ReleaseRollout{{Object: "garden-a/a", State: "Unhealthy"}},
			}}
		}, warned + "this may be the cure"},
		"a rollback": {func(m *maintenance) {
			guardtest.SignStamp(m.old, *Kind.Review(m.env(), m.shoot, m.old).Stamp(m.Context()))
		}, ""},
		"an override": {func(m *maintenance) {
			m.shoot.Annotations = map[string]string{v1alpha1.AnnotationOverrideUntil: guardtest.Ago(-time.Hour), v1alpha1.AnnotationOverrideReason: "a fix"}
		}, warned + "an override holds"},
		"the mode warn": {func(m *maintenance) { m.Policy.Mode = v1alpha1.ModeWarn }, warned},

		"it waited for earlier versions":    {func(m *maintenance) { m.waitSince(9*day, "Failed", wait) }, denied + "until 2026-03-02T12:00:00Z at the latest"},
		"it waited for those until maxWait": {func(m *maintenance) { m.waitSince(10*day, "Failed", wait) }, warned + "maxWait has passed"},
		"the real update after the dry run": {func(m *maintenance) {
			m.waitSince(10*day, "Processing", "")
			m.old.Status.LastMaintenance.TriggeredTime = ago(time.Second)
		}, warned + "maxWait has passed"},
		"that of a maintenance which fails in part": {func(m *maintenance) {
			m.waitSince(10*day, "Failed", "another pool has no newer image")
			m.old.Status.LastMaintenance.TriggeredTime = ago(time.Second)
		}, warned + "maxWait has passed"},
		"it waited until maxWait, and this one broke a stage": {func(m *maintenance) {
			m.waitSince(10*day, "Failed", wait)
			m.breakStage("early")
		}, denied + "until 2026-03-10"},
		"it was maintained since":           {func(m *maintenance) { m.waitSince(10*day, "Succeeded", "") }, denied + "until 2026-03-10"},
		"it failed for another cause since": {func(m *maintenance) { m.waitSince(10*day, "Failed", "a quota") }, denied + "until 2026-03-10"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMaintenance(t)
			c.edit(m)
			verdict := Kind.Review(m.env(), m.old, m.shoot).Judge(t.Context())
			if guardtest.Expect(t, verdict, c.want); strings.Contains(verdict.Denial(), "garden-other") {
				t.Errorf("another tenant is named: %s", verdict.Denial())
			}
		})
	}
}

func TestANewShootWaitsForNoStage(t *testing.T) {
	m := newMaintenance(t)
	guardtest.Expect(t, Kind.Review(m.env(), nil, m.shoot).Judge(t.Context()), "")
}

func TestUpgradeAllowedWarnsOfAStageInWordsThatLast(t *testing.T) {
	m := newMaintenance(t)
	m.user, m.version.Image, m.version.Kubernetes, m.stage(2).Weekdays = "", "", "1.10.3", []string{"Monday"}
	whatIf := func() gate.Verdict { return whatIfUpgraded(t.Context(), m.env(), m.old) }
	before := whatIf()
	guardtest.Expect(t, before, `warn stage-not-reached: an update would bring Kubernetes 1.10.3, which has not reached the stage "late"`)
	if m.soakSince(day); !slices.Equal(whatIf().Lines(gate.Warn), before.Lines(gate.Warn)) {
		t.Errorf("the start of a soak changes the message to %q", whatIf().Lines(gate.Warn))
	}
	m.version.Stages[0].SoakingSince = ago(2 * day)
	guardtest.Expect(t, whatIf(), "")
	m.version.Kubernetes = "1.11.0"
	guardtest.Expect(t, whatIf(), "")
}

func TestACachedShootKeepsTheStartOfItsWait(t *testing.T) {
	m := newMaintenance(t)
	m.waitSince(3*day, "Failed", "request: stage-not-reached: this update brings")
	if strip(m.old); !waitingSince(m.old, guardtest.Now).Equal(ago(3 * day).Time) {
		t.Errorf("it waits since %s", waitingSince(m.old, guardtest.Now))
	}
	if m.old.Annotations[v1alpha1.AnnotationWaitingSince] = "soon"; !waitingSince(m.old, guardtest.Now).Equal(ago(day).Time) {
		t.Errorf("with a garbled annotation it waits since %s", waitingSince(m.old, guardtest.Now))
	}
}

func TestACachedShootKeepsItWhileItIsBeingMaintained(t *testing.T) {
	m := newMaintenance(t)
	m.waitSince(3*day, "Processing", "")
	m.old.Status.LastMaintenance.TriggeredTime = ago(time.Second)
	if strip(m.old); !waitingSince(m.old, guardtest.Now).Equal(ago(3*day).Time) || !waitingSince(m.old, guardtest.Now.Add(time.Minute)).IsZero() {
		t.Errorf("it waits since %s", waitingSince(m.old, guardtest.Now))
	}
}
