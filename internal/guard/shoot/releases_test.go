package shoot

import (
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/releases"
)

func TestWhatHoldsAShootsVersion(t *testing.T) {
	const held = "deny known-bad-release: Kubernetes 1.9.2"
	for _, v := range []shootVariant{
		{"a patch update", func(*upgrade) {}, held},
		{"another provider", func(u *upgrade) { u.old.Spec.Provider.Type, u.shoot.Spec.Provider.Type = "other", "other" }, ""},
		{"another version", func(u *upgrade) { u.shoot.Spec.Kubernetes.Version = "1.9.3" }, ""},
		{"waking up", func(u *upgrade) { u.old.Status.IsHibernated = true }, "warn known-bad-release: waking up"},
		{"forced", func(u *upgrade) {
			u.Live = []string{guardtest.Object("core.gardener.cloud/v1beta1 CloudProfile", "demo", "spec: {kubernetes: {versions: [{version: 1.9.2}]}}")}
		}, "warn known-bad-release: has expired"},
	} {
		t.Run(v.name, func(t *testing.T) {
			old := &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "garden", Name: "a"}}
			old.Spec.CloudProfile, old.Spec.Provider.Type = &gardencorev1beta1.CloudProfileReference{Name: "demo"}, "demo"
			shoot := old.DeepCopy()
			old.Spec.Kubernetes.Version, shoot.Spec.Kubernetes.Version = "1.9.1", "1.9.2"
			u := &upgrade{World: guardtest.World{TB: t}, old: old, shoot: shoot}
			v.edit(u)
			env := u.Env()
			env.Policy.Records = guardtest.BadRelease(v1alpha1.ReleaseID{Provider: "demo", Kubernetes: "1.9.2"})
			guardtest.Expect(t, Kind.Review(env, old, shoot).Judge(t.Context()), v.want)
		})
	}
}

func TestWhatAShootSaysOfItsVersion(t *testing.T) {
	type status = gardencorev1beta1.ShootStatus
	taken, later := metav1.NewTime(guardtest.Now), metav1.NewTime(guardtest.Now.Add(time.Minute))
	operation := func(state gardencorev1beta1.LastOperationState) *gardencorev1beta1.LastOperation {
		return &gardencorev1beta1.LastOperation{State: state, LastUpdateTime: later}
	}
	retrying := func(at time.Time, description string, codes ...gardencorev1beta1.ErrorCode) status {
		return status{ObservedGeneration: 5, LastOperation: operation("Processing"), LastErrors: []gardencorev1beta1.LastError{
			{Description: description, Codes: codes, LastUpdateTime: new(metav1.NewTime(at))},
		}}
	}
	nodesDown := []gardencorev1beta1.Condition{guardtest.Condition("EveryNodeReady", "False", 0)}
	misconfigured := slices.Clone(nodesDown)
	misconfigured[0].Codes = []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorProblematicWebhook}

	for name, c := range map[string]struct {
		status
		want health.State
	}{
		"before gardenlet has begun":  {status{ObservedGeneration: 4, LastOperation: operation("Succeeded"), Conditions: nodesDown}, health.Progressing},
		"while nodes are rolled":      {status{ObservedGeneration: 5, LastOperation: operation("Processing"), Conditions: nodesDown}, health.Progressing},
		"after an error":              {status{ObservedGeneration: 5, LastOperation: operation("Error"), Conditions: nodesDown}, health.Unhealthy},
		"after the operation":         {status{ObservedGeneration: 5, LastOperation: operation("Succeeded"), Conditions: nodesDown}, health.Unhealthy},
		"a condition with a code":     {status{ObservedGeneration: 5, LastOperation: operation("Succeeded"), Conditions: misconfigured}, health.Unknown},
		"a retry":                     {retrying(later.Time, "no node has joined"), health.Unhealthy},
		"a retry of an older error":   {retrying(taken.Add(-time.Second), "no node has joined"), health.Progressing},
		"a retry on the user's quota": {retrying(later.Time, "quota", gardencorev1beta1.ErrorInfraQuotaExceeded), health.Unknown},
		"a retry on a denial":         {retrying(later.Time, `admission webhook "managedresources.healthgate.dev" denied the request: x`), health.Unknown},
	} {
		shoot := &gardencorev1beta1.Shoot{Status: c.status}
		shoot.Spec.Kubernetes.Version = "1.9.2"
		q := releases.Question{ID: v1alpha1.ReleaseID{Kubernetes: "1.9.2"}, ReleaseRollout: v1alpha1.ReleaseRollout{At: taken, Generation: 4}}
		if got := answer(shoot, q); got.State != c.want {
			t.Errorf("%s: want %s, got %+v", name, c.want, got)
		}
	}
}

func TestAMachineImageIsCheckedInEveryPool(t *testing.T) {
	withPools := func(pools ...string) *gardencorev1beta1.Shoot {
		shoot := &gardencorev1beta1.Shoot{}
		shoot.Spec.Provider.Type, shoot.Spec.Kubernetes.Version = "demo", "1.9.1"
		for _, pool := range pools {
			name, version, _ := strings.Cut(pool, ":")
			shoot.Spec.Provider.Workers = append(shoot.Spec.Provider.Workers, gardencorev1beta1.Worker{
				Name: name, Maximum: 1, Machine: gardencorev1beta1.Machine{Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: &version}},
			})
		}
		return shoot
	}
	env := (&guardtest.World{TB: t}).Env()
	env.Policy.Records = guardtest.BadRelease(v1alpha1.ReleaseID{Provider: "demo", Image: "linux:bad"})
	judge := func(old client.Object, shoot *gardencorev1beta1.Shoot) gate.Verdict {
		return Kind.Review(env, old, shoot).Judge(t.Context())
	}
	const held = "deny known-bad-release: linux:bad"
	guardtest.Expect(t, judge(withPools("a:1"), withPools("a:1", "b:bad")), held)
	guardtest.Expect(t, judge(withPools("a:1"), withPools("b:bad")), held)
	guardtest.Expect(t, judge(withPools("a:bad"), withPools("a:bad", "b:bad")), "")
	guardtest.Expect(t, judge(nil, withPools("a:bad")), "warn known-bad-release: nothing to fall back on")
	guardtest.Expect(t, judge(nil, withPools("a:1")), "")

	moved := withPools("b:2")
	guardtest.SetStamp(t, moved, Kind.Review(env, withPools("a:bad"), moved).Stamp(t.Context()))
	guardtest.Expect(t, judge(moved, withPools("c:bad")), "")
}

func TestAVersionIsHeldOnlyInItsSegmentOrWhereItIsBlocked(t *testing.T) {
	old := &gardencorev1beta1.Shoot{}
	old.Spec.Provider.Type, old.Spec.Kubernetes.Version = "demo", "1.9.1"
	judge := func(env *guard.Env, architectures ...string) gate.Verdict {
		old := old.DeepCopy()
		for _, architecture := range architectures {
			old.Spec.Provider.Workers = append(old.Spec.Provider.Workers, gardencorev1beta1.Worker{Name: architecture, Machine: gardencorev1beta1.Machine{Architecture: &architecture}})
		}
		shoot := old.DeepCopy()
		shoot.Spec.Kubernetes.Version = "1.9.2"
		return Kind.Review(env, old, shoot).Judge(t.Context())
	}
	env := (&guardtest.World{TB: t}).Env()
	env.Policy.Records = []v1alpha1.ReleaseRecord{{
		ReleaseID: v1alpha1.ReleaseID{Provider: "demo", Kubernetes: "1.9.2"}, Verdict: v1alpha1.ReleaseBad,
		ReleaseFindings: v1alpha1.ReleaseFindings{Counts: &v1alpha1.ReleaseCounts{}, HeldIn: []v1alpha1.Segment{{Architecture: "arm64"}}},
	}}
	guardtest.Expect(t, judge(env, "amd64"), "")
	guardtest.Expect(t, judge(env, "amd64", "arm64"), "deny known-bad-release: is held for the architecture arm64")

	env.Policy.Releases.Blocked = &v1alpha1.Blocks{{Kubernetes: "1.9.*", Provider: "other", Reason: "no"}}
	guardtest.Expect(t, judge(env, "amd64"), "")
	env.Policy.Releases.Blocked = &v1alpha1.Blocks{{Kubernetes: "1.9.*", Reason: "it loses\nvolumes"}}
	guardtest.Expect(t, judge(env, "amd64"), `deny known-bad-release: has blocked: "it loses\nvolumes"`)
}

func TestTheCapOnlyWarnsAboutAShootThatIsDown(t *testing.T) {
	for state, want := range map[string]string{"True": "deny known-bad-release", "False": "warn known-bad-release: the Shoot is unhealthy"} {
		w, old := guardtest.World{TB: t}, &gardencorev1beta1.Shoot{}
		w.Policy.Releases.MaxUnproven, old.Spec.Provider.Type = 1, "demo"
		old.Status.Conditions = []gardencorev1beta1.Condition{guardtest.Condition("APIServerAvailable", state, time.Minute)}
		env, shoot := w.Env(), old.DeepCopy()
		old.Spec.Kubernetes.Version, shoot.Spec.Kubernetes.Version = "1.9.1", "1.9.2"
		env.Policy.Records = []v1alpha1.ReleaseRecord{{
			ReleaseID: v1alpha1.ReleaseID{Provider: "demo", Kubernetes: "1.9.2"},
			Rollouts:  []v1alpha1.ReleaseRollout{{Object: "other/b", Outcome: v1alpha1.OutcomePending}},
		}}
		guardtest.Expect(t, Kind.Review(env, old, shoot).Judge(t.Context()), want)
	}
}

// A new leader has no memory of when a Shoot fell ill, so the baseline needs the date from its status.
func TestAShootsFaultIsDatedByItsErrorsAndConditions(t *testing.T) {
	errorAged := func(age time.Duration) gardencorev1beta1.LastError {
		return gardencorev1beta1.LastError{LastUpdateTime: new(metav1.NewTime(guardtest.Now.Add(-age)))}
	}
	type lastErrors = []gardencorev1beta1.LastError
	nodesDown := []gardencorev1beta1.Condition{guardtest.Condition("EveryNodeReady", "False", time.Hour)}
	for name, c := range map[string]struct {
		status gardencorev1beta1.ShootStatus
		age    time.Duration
	}{
		"only errors":        {gardencorev1beta1.ShootStatus{LastErrors: lastErrors{{}, errorAged(time.Minute), errorAged(time.Second)}}, time.Minute},
		"an older condition": {gardencorev1beta1.ShootStatus{LastErrors: lastErrors{errorAged(time.Minute)}, Conditions: nodesDown}, time.Hour},
		"an older error":     {gardencorev1beta1.ShootStatus{LastErrors: lastErrors{errorAged(2 * time.Hour)}, Conditions: nodesDown}, 2 * time.Hour},
	} {
		got := member(t.Context(), (&guardtest.World{TB: t}).Env(), &gardencorev1beta1.Shoot{Status: c.status}).UnhealthySince
		if !got.Equal(guardtest.Now.Add(-c.age)) {
			t.Errorf("%s: want a fault of %s, got one of %s", name, c.age, guardtest.Now.Sub(got))
		}
	}
}

func TestAStampTellsWhichKubernetesVersionRanBefore(t *testing.T) {
	old := &gardencorev1beta1.Shoot{}
	old.Spec.Kubernetes.Version = "1.9.1"
	old.Spec.Provider.Workers = []gardencorev1beta1.Worker{{Name: "follows"}, {Name: "lags", Kubernetes: &gardencorev1beta1.WorkerKubernetes{Version: new("1.8.0")}}}
	shoot := old.DeepCopy()
	shoot.Spec.Kubernetes.Version, shoot.Spec.Provider.Workers[1].Kubernetes.Version = "1.9.2", new("1.8.5")

	world := guardtest.World{TB: t}
	stamp := *Kind.Review(world.Env(), old, shoot).Stamp(t.Context())
	for version, want := range map[string]string{"1.9.2": "1.9.1", "1.8.5": "1.8.0", "1.9.1": ""} {
		if got := strings.Join(releases.UpgradedFrom(stamp, version), " "); got != want {
			t.Errorf("before %s: got %q, want %q", version, got, want)
		}
	}
}
