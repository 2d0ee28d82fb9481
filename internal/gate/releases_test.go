package gate_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/releases"
)

func badRelease(id v1alpha1.ReleaseID) []v1alpha1.ReleaseRecord {
	record := releases.Find(nil, id)
	for i := range 3 {
		record.Rollouts = append(record.Rollouts, v1alpha1.ReleaseRollout{Project: fmt.Sprint(i), Outcome: v1alpha1.OutcomeBroken})
	}
	return []v1alpha1.ReleaseRecord{record}
}

// history moves a ManagedResource through versions of "api" with the gate's own stamps. It returns the verdict on the
// last step, given that its image has broken three projects' clusters.
func history(t *testing.T, prepare func(*rollout), tags ...string) gate.Verdict {
	t.Helper()
	r := newRollout(t)
	prepare(r)
	var stamp *v1alpha1.Rollout
	for i := 1; i < len(tags); i++ {
		if stamp != nil {
			encoded, err := json.Marshal(stamp)
			if err != nil {
				t.Fatal(err)
			}
			r.old.Annotations[v1alpha1.AnnotationRollout] = string(encoded)
		}
		r.before, r.after = []string{deployment("api", tags[i-1])}, []string{deployment("api", tags[i])}
		stamp = r.withSecrets().StampManagedResource(t.Context(), r.old, r.mr)
	}

	g := r.withSecrets()
	g.Policy.Records = badRelease(releases.InManagedResource("addon", stamp.Brought[0]))
	return g.JudgeManagedResource(t.Context(), r.old, r.mr)
}

func TestABadReleaseIsHeldUnlessItIsARollback(t *testing.T) {
	const held = "deny known-bad-release: has broken 3"
	for name, c := range map[string]struct {
		tags []string
		want string
	}{
		"a first rollout":               {[]string{"1", "bad"}, held},
		"a rollback":                    {[]string{"bad", "2", "bad"}, ""},
		"a rollback past a failed fix":  {[]string{"bad", "2", "3", "bad"}, ""},
		"a second try after a rollback": {[]string{"1", "bad", "1", "bad"}, held},
	} {
		t.Run(name, func(t *testing.T) { expect(t, history(t, func(*rollout) {}, c.tags...), c.want) })
	}
}

func TestMaxHoldDoesNotFreeABadRelease(t *testing.T) {
	expect(t, history(t, func(r *rollout) {
		r.old.Status.Conditions = append(r.old.Status.Conditions, condition("ResourcesHealthy", "False", 24*time.Hour))
	}, "1", "bad"), "deny known-bad-release")
}

func TestTheCapDoesNotHoldARepair(t *testing.T) {
	r := newRollout(t)
	r.policy.Releases.MaxUnproven = 1
	r.before, r.after = []string{deployment("api", "bad")}, []string{deployment("api", "2")}
	record := func(image string, rollout v1alpha1.ReleaseRollout) v1alpha1.ReleaseRecord {
		record := releases.Find(nil, v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/api", Image: image})
		record.Rollouts = []v1alpha1.ReleaseRollout{rollout}
		return record
	}
	g := r.withSecrets()
	g.Policy.Records = append(g.Policy.Records, record("api:2", v1alpha1.ReleaseRollout{Object: "other/addon", Outcome: v1alpha1.OutcomePending}))
	expect(t, g.JudgeManagedResource(t.Context(), r.old, r.mr), "deny known-bad-release: Retry")

	g.Policy.Records = append(g.Policy.Records, record("api:bad", v1alpha1.ReleaseRollout{Object: "default/addon", Outcome: v1alpha1.OutcomeBroken, State: "Unhealthy"}))
	expect(t, g.JudgeManagedResource(t.Context(), r.old, r.mr), "")
}

func TestWhatHoldsAShootsVersion(t *testing.T) {
	const held = "deny known-bad-release: Kubernetes 1.9.2"
	for _, v := range []shootVariant{
		{"a patch update", func(*upgrade) {}, held},
		{"another provider", func(u *upgrade) { u.old.Spec.Provider.Type = "other" }, ""},
		{"another version", func(u *upgrade) { u.shoot.Spec.Kubernetes.Version = "1.9.3" }, ""},
		{"waking up", func(u *upgrade) { u.old.Status.IsHibernated = true }, "warn known-bad-release: waking up"},
		{"forced", func(u *upgrade) {
			u.live = []string{object("core.gardener.cloud/v1beta1 CloudProfile", "demo", "spec: {kubernetes: {versions: [{version: 1.9.2}]}}")}
		}, "warn known-bad-release: has expired"},
	} {
		t.Run(v.name, func(t *testing.T) {
			old := &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "garden", Name: "a"}}
			old.Spec.CloudProfile, old.Spec.Provider.Type = &gardencorev1beta1.CloudProfileReference{Name: "demo"}, "demo"
			shoot := old.DeepCopy()
			old.Spec.Kubernetes.Version, shoot.Spec.Kubernetes.Version = "1.9.1", "1.9.2"
			u := &upgrade{world: world{TB: t}, old: old, shoot: shoot}
			v.edit(u)
			g := u.gate()
			g.Policy.Records = badRelease(v1alpha1.ReleaseID{Provider: "demo", Kubernetes: "1.9.2"})
			expect(t, g.JudgeShoot(t.Context(), old, shoot), v.want)
		})
	}
}

func TestAShootsClockStartsAfterALaterReconciliation(t *testing.T) {
	taken := v1alpha1.ReleaseRollout{At: metav1.NewTime(now), Generation: 4}
	for _, c := range []struct {
		observed int64
		state    gardencorev1beta1.LastOperationState
		want     health.State
	}{{4, "Succeeded", ""}, {5, "Processing", ""}, {5, "Error", health.Unhealthy}, {5, "Succeeded", health.Unhealthy}} {
		shoot := &gardencorev1beta1.Shoot{Status: gardencorev1beta1.ShootStatus{
			ObservedGeneration: c.observed, Conditions: []gardencorev1beta1.Condition{condition("EveryNodeReady", "False", 0)},
			LastOperation: &gardencorev1beta1.LastOperation{State: c.state, LastUpdateTime: metav1.NewTime(now.Add(time.Minute))},
		}}
		shoot.Spec.Kubernetes.Version = "1.9.2"
		if got := gate.ShootMember(shoot).Observe(t.Context(), v1alpha1.ReleaseID{Kubernetes: "1.9.2"}, taken); got.State != c.want {
			t.Errorf("%+v: got %q", c, got.State)
		}
	}
}

func TestAProjectInASeedIsThatOfTheNamespacesShoot(t *testing.T) {
	for want, live := range map[string][]string{
		"default":     nil,
		"garden-team": {object("extensions.gardener.cloud/v1alpha1 Cluster", "default", "spec: {shoot: {metadata: {namespace: garden-team}}}")},
	} {
		r := newRollout(t)
		r.live = live
		if got, err := r.gate().ManagedResourceMember(r.old).Project(t.Context()); got != want || err != nil {
			t.Errorf("want %q, got %q, %v", want, got, err)
		}
	}
}
