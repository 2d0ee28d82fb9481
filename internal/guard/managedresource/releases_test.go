package managedresource

import (
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/releases"
)

// throughVersions moves a ManagedResource through versions of "api" with the gate's own stamps. It returns the verdict on the
// last step, given that its image has broken three projects' clusters.
func throughVersions(t *testing.T, prepare func(*scenario), tags ...string) gate.Verdict {
	t.Helper()
	r := newScenario(t)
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
		stamp = Kind.Review(r.withSecrets(), r.old, r.mr).Stamp(t.Context())
	}

	env := r.withSecrets()
	env.Policy.Records = guardtest.BadRelease(releases.InManagedResource("addon", stamp.Brought[0]))
	return Kind.Review(env, r.old, r.mr).Judge(t.Context())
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
		t.Run(name, func(t *testing.T) { guardtest.Expect(t, throughVersions(t, func(*scenario) {}, c.tags...), c.want) })
	}
}

func TestMaxHoldDoesNotFreeABadRelease(t *testing.T) {
	guardtest.Expect(t, throughVersions(t, func(r *scenario) {
		r.old.Status.Conditions = append(r.old.Status.Conditions, guardtest.Condition("ResourcesHealthy", "False", 24*time.Hour))
	}, "1", "bad"), "deny known-bad-release")
}

func TestTheCapDoesNotHoldARepair(t *testing.T) {
	r := newScenario(t)
	r.Policy.Releases.MaxUnproven = 1
	r.before, r.after, r.Live = []string{deployment("api", "bad")}, []string{deployment("api", "2")}, []string{deployment("api", "bad") + running}
	record := func(image string, rollout v1alpha1.ReleaseRollout) v1alpha1.ReleaseRecord {
		record := releases.Find(nil, v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/api", Image: image})
		record.Rollouts = []v1alpha1.ReleaseRollout{rollout}
		return record
	}
	env := r.withSecrets()
	env.Policy.Records = append(env.Policy.Records, record("api:2", v1alpha1.ReleaseRollout{Object: "other/addon", Outcome: v1alpha1.OutcomePending}))
	guardtest.Expect(t, Kind.Review(env, r.old, r.mr).Judge(t.Context()), "deny known-bad-release: Retry")

	env.Policy.Records = append(env.Policy.Records, record("api:bad", v1alpha1.ReleaseRollout{Object: "default/addon", Outcome: v1alpha1.OutcomeBroken, State: "Unhealthy"}))
	guardtest.Expect(t, Kind.Review(env, r.old, r.mr).Judge(t.Context()), "")
}

func TestTheCapOnlyWarnsAboutAClusterThatIsDown(t *testing.T) {
	const warned = "warn known-bad-release: this may be the cure"
	review := capped(t)
	for _, namespace := range []string{"a", "b"} {
		guardtest.Expect(t, review(namespace, func(*scenario) {}).Admit(t.Context()), "")
	}
	for _, v := range []variant{
		{"healthy", inShoot("status: {conditions: [{type: APIServerAvailable, status: 'True'}]}"), "deny known-bad-release"},
		{"its workload is down", func(r *scenario) { r.Live[0] = r.before[0] + downFor(time.Second) }, warned},
		{"its apply is failing", func(r *scenario) { r.old.Status.Conditions[0].Status = "False" }, warned},
		{"its Shoot is down", inShoot("status: {conditions: [{type: APIServerAvailable, status: 'False'}]}"), warned},
		{"and pardoned", inShoot("status: {conditions: [{type: APIServerAvailable, status: Progressing, reason: APIServerDown}]}"), warned},
	} {
		t.Run(v.name, func(t *testing.T) { guardtest.Expect(t, review("default", v.edit).Admit(t.Context()), v.want) })
	}
}

func TestABadReleaseMayBeARollbackOnlyIfSomethingIsUnhealthy(t *testing.T) {
	unstamped := func(state string) func(*scenario) {
		return func(r *scenario) { r.old.Generation, r.Live = 2, []string{deployment("api", "2") + state} }
	}
	guardtest.Expect(t, throughVersions(t, unstamped(running), "2", "bad"), "deny known-bad-release")
	guardtest.Expect(t, throughVersions(t, unstamped(downFor(time.Minute)), "2", "bad"), "warn known-bad-release: may be a rollback")
}

func TestAProjectInASeedIsThatOfTheNamespacesShoot(t *testing.T) {
	for want, live := range map[string][]string{
		"default":     nil,
		"garden-team": {guardtest.Object("extensions.gardener.cloud/v1alpha1 Cluster", "default", "spec: {shoot: {metadata: {namespace: garden-team}}}")},
	} {
		r := newScenario(t)
		r.Live = live
		if got := member(t.Context(), r.Env(), r.old).Project; got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

// capped returns a function that reviews an image bump in a namespace of its own, with room for two on the image.
func capped(t *testing.T) (review func(namespace string, edit func(*scenario)) *guard.Review) {
	t.Helper()
	var admissions releases.Admissions
	return func(namespace string, edit func(*scenario)) *guard.Review {
		r := imageBump(t)
		r.Policy.Releases.MaxUnproven, r.old.Namespace, r.mr.Namespace = 2, namespace, namespace
		edit(r)
		env := r.withSecrets()
		env.Admissions = &admissions
		return Kind.Review(env, r.old, r.mr)
	}
}

func TestOnlyAnAdmittedUpdateCountsTowardsTheCap(t *testing.T) {
	review, plain := capped(t), func(*scenario) {}
	guardtest.Expect(t, review("judged", plain).Judge(t.Context()), "")
	guardtest.Expect(t, review("denied", adding("a: [")).Admit(t.Context()), "deny payload-undecodable")
	for _, namespace := range []string{"a", "b", "a"} {
		guardtest.Expect(t, review(namespace, plain).Admit(t.Context()), "")
	}
	guardtest.Expect(t, review("c", plain).Admit(t.Context()), "deny known-bad-release: maxUnproven")
	guardtest.Expect(t, review("c", func(r *scenario) { r.Policy.Mode = v1alpha1.ModeWarn }).Admit(t.Context()), "warn known-bad-release")
}

func TestTheCapHoldsForUpdatesThatWereAllJudgedWhileThereWasRoom(t *testing.T) {
	const updates = 8
	var (
		judged, done sync.WaitGroup
		admitted     atomic.Int32
		review       = capped(t)
	)
	judged.Add(updates)
	for i := range updates {
		r := review(fmt.Sprint("n", i), func(r *scenario) {
			// The dry runs come after the rule on releases.
			r.DryRun = func(*unstructured.Unstructured, bool) error {
				judged.Done()
				judged.Wait()
				return nil
			}
		})
		done.Go(func() {
			if r.Admit(t.Context()).Allowed() {
				admitted.Add(1)
			}
		})
	}
	if done.Wait(); admitted.Load() != 2 {
		t.Errorf("%d were admitted", admitted.Load())
	}
}

// judgedWith returns the verdict on a bump of "api" to version 2, when the leader has concluded that of the image.
func judgedWith(t *testing.T, verdict v1alpha1.ReleaseVerdict, edit func(*scenario, *v1alpha1.ReleaseRecord)) gate.Verdict {
	t.Helper()
	r := newScenario(t)
	r.before, r.after, r.Live = []string{deployment("api", "1")}, []string{deployment("api", "2")}, []string{deployment("api", "1") + running}
	record := guardtest.BadRelease(v1alpha1.ReleaseID{ManagedResource: "addon", Workload: "Deployment/api", Image: "api:2"})[0]
	record.Verdict, record.Counts = verdict, &v1alpha1.ReleaseCounts{Broken: 3}
	edit(r, &record)
	env := r.withSecrets()
	env.Policy.Records = []v1alpha1.ReleaseRecord{record}
	if r.old == nil {
		return Kind.Review(env, nil, r.mr).Judge(t.Context())
	}
	return Kind.Review(env, r.old, r.mr).Judge(t.Context())
}

func TestWhatEachVerdictDoesToAnUpdate(t *testing.T) {
	type record = v1alpha1.ReleaseRecord
	onProvider := func(provider string) func(*scenario, *record) {
		return func(r *scenario, record *record) {
			record.HeldIn = []v1alpha1.Segment{{Provider: "a"}}
			inShoot("spec: {provider: {type: " + provider + "}}")(r)
		}
	}
	for name, c := range map[string]struct {
		verdict v1alpha1.ReleaseVerdict
		edit    func(*scenario, *record)
		want    string
	}{
		"Failing":             {v1alpha1.ReleaseFailing, func(*scenario, *record) {}, "deny known-bad-release: Retry later"},
		"Suspect":             {v1alpha1.ReleaseSuspect, func(*scenario, *record) {}, "warn known-bad-release: failed at the same time"},
		"Suspect, with a cap": {v1alpha1.ReleaseSuspect, func(r *scenario, _ *record) { r.Policy.Releases.MaxUnproven = 3 }, "deny known-bad-release: maxUnproven"},
		"a creation":          {v1alpha1.ReleaseBad, func(r *scenario, _ *record) { r.old, r.Live = nil, nil }, "warn known-bad-release: nothing to fall back on"},
		"in its segment":      {v1alpha1.ReleaseBad, onProvider("a"), "deny known-bad-release: is held for the provider a"},
		"in another":          {v1alpha1.ReleaseBad, onProvider("b"), ""},
		"without its companion": {
			v1alpha1.ReleaseBad, func(_ *scenario, record *record) { record.With = []string{"other"} }, "warn known-bad-release: only together with release other",
		},
		"stored under the name with its pool": {v1alpha1.ReleaseBad, func(r *scenario, record *record) {
			r.mr.Name, r.mr.Labels = "addon-a", map[string]string{labelPool: "a"}
			r.old.Name, record.ManagedResource = r.mr.Name, r.mr.Name
		}, "deny known-bad-release"},
	} {
		t.Run(name, func(t *testing.T) { guardtest.Expect(t, judgedWith(t, c.verdict, c.edit), c.want) })
	}
}

func TestABadConfigurationPassesOnlyAsAReturnToWhatWorked(t *testing.T) {
	withArgument := func(value string) []string {
		return []string{deployment("api", "1") + "\n        args: [--mode=" + value + "]"}
	}
	for outcome, want := range map[v1alpha1.RolloutOutcome]string{
		v1alpha1.OutcomeProven: "", v1alpha1.OutcomeBroken: "deny known-bad-release", v1alpha1.OutcomeNone: "deny known-bad-release",
	} {
		r := newScenario(t)
		for _, step := range [][2]string{{"a", "b"}, {"b", "a"}} {
			r.before, r.after = withArgument(step[0]), withArgument(step[1])
			guardtest.SetStamp(t, r.old, Kind.Review(r.withSecrets(), r.old, r.mr).Stamp(t.Context()))
		}
		r.before, r.after = r.after, r.before
		env := r.withSecrets()
		env.Policy.Records = guardtest.BadRelease(read(t.Context(), env, r.old, r.mr).Releases()[0].ID)
		env.Policy.Records[0].Rollouts = append(env.Policy.Records[0].Rollouts, v1alpha1.ReleaseRollout{Object: "default/addon", Outcome: outcome})
		guardtest.Expect(t, Kind.Review(env, r.old, r.mr).Judge(t.Context()), want)
	}
}
