package gate_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/releases"
)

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

	record := releases.Find(nil, releases.InManagedResource("addon", stamp.Brought[0]))
	for i := range 3 {
		record.Rollouts = append(record.Rollouts, v1alpha1.ReleaseRollout{Project: fmt.Sprint(i), Outcome: v1alpha1.OutcomeBroken})
	}
	g := r.withSecrets()
	g.Policy.Records = []v1alpha1.ReleaseRecord{record}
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
