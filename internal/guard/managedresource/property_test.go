package managedresource

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// addOn is the versions of some workloads, and which of them are down.
type addOn struct {
	tags []int
	down []bool
}

func (a addOn) manifests() (manifests []string) {
	for i, tag := range a.tags {
		manifests = append(manifests, deployment(fmt.Sprint("w", i), strconv.Itoa(tag)))
	}
	return manifests
}

// rollTo leaves the workloads' health as it is.
func (a addOn) rollTo(r *scenario, tags []int) {
	r.before, r.after, r.Live = a.manifests(), addOn{tags: tags}.manifests(), nil
	for i, manifest := range r.before {
		r.Live = append(r.Live, manifest+map[bool]string{false: running, true: downFor(time.Hour)}[a.down[i]])
	}
}

func raised(tags []int, which []bool) []int {
	tags = slices.Clone(tags)
	for i := range tags {
		if which[i] {
			tags[i]++
		}
	}
	return tags
}

func TestNoRevertOrRepairOfAPayloadIsEverDenied(t *testing.T) {
	random, controls := rand.New(rand.NewPCG(1, 7)), 0
	for round := range 100 {
		n := 2 + random.IntN(4)
		r, a := newScenario(t), addOn{make([]int, n), make([]bool, n)}
		// Some rollouts get through, and after each any workloads at all may be down.
		var history [][]int
		for range 1 + random.IntN(3) {
			next := raised(a.tags, guardtest.SomeOf(random, n))
			a.rollTo(r, next)
			guardtest.SetStamp(t, r.old, Kind.Review(r.withSecrets(), r.old, r.mr).Stamp(t.Context()))
			history, a = append(history, a.tags), addOn{next, guardtest.SomeOf(random, n)}
		}

		for _, repair := range append(history, raised(a.tags, a.down)) {
			if a.rollTo(r, repair); !r.judge().Allowed() {
				t.Fatalf("round %d: from %+v to %v after %v: %s", round, a, repair, history, r.judge().Denial())
			}
		}
		if untouched := slices.IndexFunc(a.tags, func(tag int) bool { return tag == 0 }); untouched >= 0 && !a.down[untouched] {
			other := slices.Clone(a.tags)
			other[untouched]++
			if a.rollTo(r, other); r.judge().Allowed() {
				t.Fatalf("round %d: from %+v to %v is no repair, and passes", round, a, other)
			}
			controls++
		}
	}
	if controls == 0 {
		t.Error("no round had an update that must be denied")
	}
}

// FuzzPayload has the gate judge, stamp and inspect any bytes as a payload.
func FuzzPayload(f *testing.F) {
	for _, seed := range []string{
		deployment("api", "2"), deployment("worker", "1") + worker, deployment("api", "1") + "\n   replicas: 2", "a: &a [*a]", "- 1\n---\n\ufeff{}\r\n--- x",
		`{"apiVersion": "v1", "kind": "List", "items": [{}]} {"kind": 1}`,
		guardtest.Object("v1 Service", "api", "spec: {type: NodePort, ports: [{port: 80, nodePort: 30000}]}"),
		guardtest.Object("batch/v1 CronJob", "c", "spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: a}]}}}}}"),
		annotated(guardtest.Object("apps/v1 StatefulSet", "s", "spec: {volumeClaimTemplates: [{}]}"), "delete-on-invalid-update: 'true'"),
		guardtest.Object("apiextensions.k8s.io/v1 CustomResourceDefinition", "ws.example", "spec: {group: example, names: {kind: W}, versions: [{name: v1, served: true}]}") + "\n---\n" + guardtest.Object("example/v1 W", "w", ""),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		r := heldRollout(t)
		r.after = []string{payload}
		env := r.withSecrets()
		for _, finding := range Kind.Review(env, r.old, r.mr).Judge(t.Context()).Findings {
			if strings.ContainsAny(finding.Message, "\n\r\x1b") {
				t.Errorf("a message is not one plain line: %q", finding.Message)
			}
		}
		Kind.Review(env, r.old, r.mr).Stamp(t.Context())
		inspect(t.Context(), env, r.mr)

		// Whatever is wrong with a payload, keeping it is no offence.
		r.before = r.after
		if verdict := r.judge(); !verdict.Allowed() && !strings.Contains(verdict.Denial(), string(v1alpha1.RulePayloadTooLarge)) {
			t.Errorf("the same payload again is denied: %s", verdict.Denial())
		}
	})
}
