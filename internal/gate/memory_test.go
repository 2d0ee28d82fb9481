package gate_test

import (
	"errors"
	"testing"
	"time"

	"github.com/healthgate/healthgate/internal/gate"
)

func TestOnlyTheVerdictOnTheSameUpdateTakesOverWhatItsStampRead(t *testing.T) {
	// The new Secret cannot be read any more after the stamp, so only what was handed over can deny.
	const reread = "warn payload-undecodable: could not check the payload"
	for _, c := range []struct {
		name          string
		before, after func(*rollout)
		want          string
	}{
		{name: "the same update", want: held},
		{name: "an override that came in between", want: warned, after: func(r *rollout) {
			r.mr = r.mr.DeepCopy()
			r.mr.Annotations = map[string]string{"healthgate.dev/override-until": ago(-time.Hour), "healthgate.dev/override-reason": "a"}
		}},
		{name: "another spec", want: reread, after: func(r *rollout) {
			r.mr = r.mr.DeepCopy()
			r.mr.Spec.InjectLabels = map[string]string{"a": "b"}
		}},
		{name: "another stored object", want: reread, after: func(r *rollout) {
			r.old = r.old.DeepCopy()
			r.old.ResourceVersion = "2"
		}},
		{name: "a read that failed", want: reread, before: func(r *rollout) { r.unreadable["worker"] = errors.New("down") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := heldRollout(t)
			if c.before != nil {
				c.before(r)
			}
			g := r.withSecrets()
			g.Memory = gate.NewMemory()
			g.StampManagedResource(t.Context(), r.old, r.mr)
			if r.unreadable["new"] = errors.New("gone"); c.after != nil {
				c.after(r)
			}
			expect(t, g.JudgeManagedResource(t.Context(), r.old, r.mr), c.want)
			expect(t, g.JudgeManagedResource(t.Context(), r.old, r.mr), reread)
		})
	}
}
