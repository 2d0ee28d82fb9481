package gate_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

func TestDryRunsStartWithTheStampWhileVerdictsComeToThisReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dryRuns atomic.Int32
		r := newRollout(t)
		r.before, r.after, r.live = []string{deployment("api", "1")}, []string{deployment("api", "2")}, []string{deployment("api", "1") + running}
		r.dryRun = func(*unstructured.Unstructured, bool) error { dryRuns.Add(1); return nil }
		g := r.withSecrets()
		g.Memory = gate.NewMemory()
		stamp := func(wantEarly int32) {
			t.Helper()
			dryRuns.Store(0)
			g.StampManagedResource(t.Context(), r.old, r.mr)
			if synctest.Wait(); dryRuns.Load() != wantEarly {
				t.Fatalf("%d dry runs came before the verdict, not %d", dryRuns.Load(), wantEarly)
			}
		}
		judge := func(ctx context.Context, want string) {
			t.Helper()
			expect(t, g.JudgeManagedResource(ctx, r.old, r.mr), want)
		}
		for _, early := range []int32{0, 0, 0, 1, 1} {
			stamp(early)
			if judge(t.Context(), ""); dryRuns.Load() != 1 {
				t.Fatalf("one update made %d dry runs", dryRuns.Load())
			}
		}

		r.hangs = true
		stamp(0)
		over, cancel := context.WithCancel(t.Context())
		cancel()
		judge(over, "warn object-invalid: time ran out")
		stamp(0) // Its verdict goes to another replica, and its dry run must end all the same.
		time.Sleep(3 * time.Second)
		r.hangs = false
		stamp(0)
		judge(t.Context(), "")
	})
}
