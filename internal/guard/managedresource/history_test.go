package managedresource

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/rollout"
)

var timelines = flag.Uint64("timelines", 30, "How many random histories to play")

// version is a payload: each workload's image and argument, and the injected labels.
type version struct {
	workloads map[string][2]int
	label     int
}

func (v version) manifest(name string) string {
	return deployment(name, fmt.Sprint(v.workloads[name][0])) + fmt.Sprintf("\n        args: ['%d']", v.workloads[name][1])
}

func (v version) with(name string, workload [2]int) version {
	v.workloads = maps.Clone(v.workloads)
	v.workloads[name] = workload
	return v
}

func (v version) names() []string { return slices.Sorted(maps.Keys(v.workloads)) }

// timeline is one ManagedResource over some days, with the API server's generations and the resource manager's status.
type timeline struct {
	*scenario
	random    *rand.Rand
	now       time.Time
	current   version
	downSince map[string]time.Time
	// untouched holds the creation times of the workloads that are still in their first generation.
	untouched map[string]time.Time
	// healthy holds the payloads that were healthy, each with the last time at which it was.
	healthy []datedVersion
	log     []string
}

type datedVersion struct {
	version
	at time.Time
}

func newTimeline(t *testing.T, seed uint64) *timeline {
	t.Helper()
	l := &timeline{scenario: newScenario(t), random: rand.New(rand.NewPCG(seed, 12)), now: guardtest.Now, downSince: map[string]time.Time{}}
	l.current, l.old.Generation, l.old.Status.ObservedGeneration = version{workloads: map[string][2]int{"a": {}, "b": {}, "c": {}, "d": {}}}, 1, 1
	l.old.CreationTimestamp, l.untouched = metav1.NewTime(l.now), map[string]time.Time{"a": l.now, "b": l.now, "c": l.now, "d": l.now}
	l.now = l.now.Add(time.Minute)
	return l
}

func (l *timeline) review(next version) *guard.Review {
	l.before, l.after, l.Live = nil, nil, nil
	for _, name := range l.current.names() {
		state := running
		if since, down := l.downSince[name]; down {
			state = downFor(guardtest.Now.Sub(since))
		}
		live := l.current.manifest(name) + state
		if created, ok := l.untouched[name]; ok {
			live = strings.NewReplacer("metadata: {name", "metadata: {generation: 1, creationTimestamp: '"+created.Format(time.RFC3339)+"', name",
				"status: {", "status: {observedGeneration: 1, ").Replace(live)
		}
		l.before, l.Live = append(l.before, l.current.manifest(name)), append(l.Live, live)
	}
	for _, name := range next.names() {
		l.after = append(l.after, next.manifest(name))
	}
	l.old.Spec.InjectLabels, l.mr.Spec.InjectLabels = map[string]string{"v": fmt.Sprint(l.current.label)}, map[string]string{"v": fmt.Sprint(next.label)}
	env := l.withSecrets()
	env.Now = l.now
	return Kind.Review(env, l.old, l.mr)
}

func (l *timeline) pick() string { return l.current.names()[l.random.IntN(len(l.current.workloads))] }

func (l *timeline) someChange() version {
	next, name := version{maps.Clone(l.current.workloads), l.current.label}, l.pick()
	switch w, dice := next.workloads[name], l.random.IntN(10); {
	case dice == 0:
		next.label++
	case dice == 1 && len(next.workloads) > 2:
		delete(next.workloads, name)
	case dice == 2:
		next.workloads[string(rune('a'+l.random.IntN(6)))] = [2]int{100 + len(l.log), 0}
	case dice == 3 && len(l.healthy) > 0:
		return l.healthy[l.random.IntN(len(l.healthy))].version
	default:
		w[dice%2]++
		next.workloads[name] = w
	}
	return next
}

// rollOut stores the update if the gate lets it through, or is not there to stop it.
func (l *timeline) rollOut(next version, gateIs string) {
	clear(l.mr.Annotations)
	if gateIs == "overridden" {
		l.mr.Annotations[v1alpha1.AnnotationOverrideUntil], l.mr.Annotations[v1alpha1.AnnotationOverrideReason] = l.now.Add(time.Hour).Format(time.RFC3339), "test"
		defer clear(l.mr.Annotations)
	}
	var stamp *v1alpha1.Rollout
	switch review := l.review(next); {
	case gateIs == "away", gateIs == "passed by an edit of the Secret":
	case gateIs == "too slow":
		stamp = rollout.BlindStamp(l.now)
	case !review.Judge(l.Context()).Allowed():
		return
	default:
		stamp = review.Stamp(l.Context())
	}
	if stamp != nil {
		encoded, _ := json.Marshal(stamp)
		l.old.Annotations[v1alpha1.AnnotationRollout] = string(encoded)
	}
	for name, w := range next.workloads {
		if before, existed := l.current.workloads[name]; !existed {
			l.untouched[name] = l.now
		} else if w != before || next.label != l.current.label {
			delete(l.untouched, name)
		}
	}
	relabels := next.label != l.current.label
	l.current, l.log = next, append(l.log, fmt.Sprintf("%s: %v, the gate is %s", l.now.Format(time.Stamp), next, gateIs))
	if gateIs != "passed by an edit of the Secret" || relabels {
		l.old.Generation++
	}
	l.old.Status.ObservedGeneration, l.old.Status.Conditions[0].LastTransitionTime = l.old.Generation, metav1.NewTime(l.now)
	maps.DeleteFunc(l.downSince, func(name string, _ time.Time) bool { return !slices.Contains(next.names(), name) })
}

func (l *timeline) step() {
	switch dice := l.random.IntN(30); {
	case dice < 8:
		l.downSince[l.pick()] = l.now
	case dice < 14:
		clear(l.downSince)
	case dice < 25:
		l.rollOut(l.someChange(), "on")
	default:
		l.rollOut(l.someChange(), []string{"overridden", "passed by an edit of the Secret", "away", "away", "too slow"}[l.random.IntN(5)])
	}
	l.now = l.now.Add([]time.Duration{10 * time.Minute, 10 * time.Minute, time.Hour, 5 * time.Hour, 15 * time.Hour}[l.random.IntN(5)])
	if len(l.downSince) == 0 {
		l.healthy = append(l.healthy, datedVersion{l.current, l.now})
	}
	l.healthy = slices.DeleteFunc(l.healthy, func(v datedVersion) bool { return l.now.Sub(v.at) > 24*time.Hour })
}

// someReturn goes back to a recently healthy payload, or only takes one workload back to it.
func (l *timeline) someReturn() version {
	earlier, name := l.healthy[l.random.IntN(len(l.healthy))].version, l.pick()
	if w, had := earlier.workloads[name]; had && earlier.label == l.current.label && l.random.IntN(2) == 0 {
		return l.current.with(name, w)
	}
	return earlier
}

func TestAReturnToAPayloadThatWasHealthyWithinADayIsNeverDenied(t *testing.T) {
	// Each control must be denied at least once. That shows that the gate was shut, and that each record helps to open it.
	controls := map[string]func(*timeline, *version){
		"an update that returns to nothing": func(l *timeline, to *version) { *to = l.current.with(l.pick(), [2]int{-1, -1}) },
		"a return without the digests": func(l *timeline, _ *version) {
			stamp := rollout.StampOn(l.old)
			stamp.Earlier = slices.DeleteFunc(stamp.Earlier, func(e v1alpha1.Earlier) bool { return e.Digests[0] != v1alpha1.RolledUnknown })
			guardtest.SetStamp(t, l.old, &stamp)
		},
		"a return without the signs of an unseen rollout": func(l *timeline, _ *version) {
			l.old.Generation, l.old.Status.Conditions[0].LastTransitionTime = rollout.StampOn(l.old).Generation+1, l.old.CreationTimestamp
		},
	}
	for seed := range *timelines {
		l := newTimeline(t, seed)
		for range 20 {
			if l.step(); len(l.healthy) == 0 {
				continue
			}
			// Without a fault nothing would be denied, so try the return with one more.
			to, stored, faults := l.someReturn(), l.old, maps.Clone(l.downSince)
			l.downSince[l.pick()] = l.now.Add(-9 * time.Minute)
			if verdict := l.review(to).Judge(t.Context()); !verdict.Allowed() {
				t.Fatalf("seed %d, at %s to %v: %s\nafter %q", seed, l.now.Format(time.Stamp), to, verdict.Denial(), l.log)
			}
			for name, spoil := range controls {
				control, random := to, l.random
				l.old, l.random = stored.DeepCopy(), rand.New(rand.NewPCG(seed, 0))
				if spoil(l, &control); !l.review(control).Judge(t.Context()).Allowed() {
					delete(controls, name)
				}
				l.old, l.random = stored, random
			}
			l.downSince = faults
		}
	}
	for name := range controls {
		t.Errorf("%s was never denied", name)
	}
}

func TestAGapInTheHistoryClosesAfterADay(t *testing.T) {
	l := newTimeline(t, 0)
	with := func(name string, tag int) version { return l.current.with(name, [2]int{tag, 0}) }
	expect := func(after time.Duration, want string) {
		t.Helper()
		l.now = l.now.Add(after)
		l.downSince["d"] = l.now.Add(-time.Hour)
		guardtest.Expect(t, l.review(with("c", 1)).Judge(t.Context()), want)
		clear(l.downSince)
	}
	expect(0, held)
	l.rollOut(with("a", 1), "away")
	expect(time.Minute, held) // "c" has never changed, so it has nothing to return to.
	delete(l.untouched, "c")
	expect(2*time.Hour, warned+": not all rollouts of the last 24 hours are on record")
	l.rollOut(with("b", 1), "on")
	expect(21*time.Hour, warned)
	l.rollOut(with("b", 2), "on")
	expect(2*time.Hour, held)
}

func TestADeploymentThatHasNotRolledForADayHasNothingToReturnTo(t *testing.T) {
	rolledAgo := func(d time.Duration) func(*scenario) {
		return func(r *scenario) {
			r.old.Generation, r.old.Status.ObservedGeneration = 5, 5
			r.Live[0] = strings.Replace(r.Live[0], "status: {", "status: {conditions: [{type: Progressing, reason: NewReplicaSetAvailable, lastUpdateTime: '"+guardtest.Ago(d)+"'}], ", 1)
		}
	}
	judgeVariants(t, heldRollout, []variant{{"25 hours", rolledAgo(25 * time.Hour), held}, {"23 hours", rolledAgo(23 * time.Hour), warned + ": may be a rollback"}})
}
