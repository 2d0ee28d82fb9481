package shoot

import (
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

func TestWhatHoldsAShootsVersion(t *testing.T) {
	const held = "deny known-bad-release: Kubernetes 1.9.2"
	for _, v := range []shootVariant{
		{"a patch update", func(*upgrade) {}, held},
		{"another provider", func(u *upgrade) { u.old.Spec.Provider.Type = "other" }, ""},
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

func TestAShootsClockStartsAfterALaterReconciliation(t *testing.T) {
	taken := v1alpha1.ReleaseRollout{At: metav1.NewTime(guardtest.Now), Generation: 4}
	for _, c := range []struct {
		observed int64
		state    gardencorev1beta1.LastOperationState
		want     health.State
	}{{4, "Succeeded", ""}, {5, "Processing", ""}, {5, "Error", health.Unhealthy}, {5, "Succeeded", health.Unhealthy}} {
		shoot := &gardencorev1beta1.Shoot{Status: gardencorev1beta1.ShootStatus{
			ObservedGeneration: c.observed, Conditions: []gardencorev1beta1.Condition{guardtest.Condition("EveryNodeReady", "False", 0)},
			LastOperation: &gardencorev1beta1.LastOperation{State: c.state, LastUpdateTime: metav1.NewTime(guardtest.Now.Add(time.Minute))},
		}}
		shoot.Spec.Kubernetes.Version = "1.9.2"
		if got := member(nil, shoot).Observe(t.Context(), v1alpha1.ReleaseID{Kubernetes: "1.9.2"}, taken); got.State != c.want {
			t.Errorf("%+v: got %q", c, got.State)
		}
	}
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
