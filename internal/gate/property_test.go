package gate_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func record(t *testing.T, obj metav1.Object, stamp *v1alpha1.Rollout) {
	t.Helper()
	encoded, err := json.Marshal(stamp)
	if err != nil || stamp == nil {
		t.Fatalf("the rollout has the stamp %v: %v", stamp, err)
	}
	obj.SetAnnotations(map[string]string{v1alpha1.AnnotationRollout: string(encoded)})
}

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
func (a addOn) rollTo(r *rollout, tags []int) {
	r.before, r.after, r.live = a.manifests(), addOn{tags: tags}.manifests(), nil
	for i, manifest := range r.before {
		r.live = append(r.live, manifest+map[bool]string{false: running, true: downFor(time.Hour)}[a.down[i]])
	}
}

// someOf picks at least one index.
func someOf(random *rand.Rand, n int) []bool {
	picked := make([]bool, n)
	for range 1 + random.IntN(n) {
		picked[random.IntN(n)] = true
	}
	return picked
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
		r, a := newRollout(t), addOn{make([]int, n), make([]bool, n)}
		// Some rollouts get through, and after each any workloads at all may be down.
		var history [][]int
		for range 1 + random.IntN(3) {
			next := raised(a.tags, someOf(random, n))
			a.rollTo(r, next)
			record(t, r.old, r.withSecrets().StampManagedResource(t.Context(), r.old, r.mr))
			history, a = append(history, a.tags), addOn{next, someOf(random, n)}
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

func TestNoRevertOfANodeRollIsEverDenied(t *testing.T) {
	random, w := rand.New(rand.NewPCG(2, 7)), world{TB: t}
	edits := []func(*gardencorev1beta1.Worker){
		func(pool *gardencorev1beta1.Worker) { pool.Machine.Type += "r" },
		func(pool *gardencorev1beta1.Worker) { *pool.Machine.Image.Version = "1" + *pool.Machine.Image.Version },
		func(pool *gardencorev1beta1.Worker) { pool.Volume.VolumeSize = "1" + pool.Volume.VolumeSize },
	}
	for round := range 200 {
		shoot := &gardencorev1beta1.Shoot{}
		shoot.Spec.Kubernetes.Version = "1.34.1"
		for i := range 1 + random.IntN(4) {
			shoot.Spec.Provider.Workers = append(shoot.Spec.Provider.Workers, gardencorev1beta1.Worker{
				Name: fmt.Sprint("pool-", i), Maximum: 2, Volume: &gardencorev1beta1.Volume{VolumeSize: "1Gi"},
				Machine: gardencorev1beta1.Machine{Type: "large", Image: &gardencorev1beta1.ShootMachineImage{Name: "linux", Version: new("1.0.0")}},
			})
		}
		var history []gardencorev1beta1.ShootSpec
		for range 1 + random.IntN(3) {
			next := shoot.DeepCopy()
			for i, picked := range someOf(random, len(next.Spec.Provider.Workers)) {
				if picked {
					edits[random.IntN(len(edits))](&next.Spec.Provider.Workers[i])
				}
			}
			record(t, next, w.gate().StampShoot(t.Context(), shoot, next))
			next.Status.Conditions = append(next.Status.Conditions[:0], condition([]string{"APIServerAvailable", "ControlPlaneHealthy"}[random.IntN(2)], "False", time.Hour))
			history, shoot = append(history, shoot.Spec), next
		}

		for _, spec := range history {
			reverted := shoot.DeepCopy()
			reverted.Spec = spec
			if verdict := w.gate().JudgeShoot(t.Context(), shoot, reverted); !verdict.Allowed() {
				t.Fatalf("round %d: %s", round, verdict.Denial())
			}
			unstamped := shoot.DeepCopy()
			if unstamped.Annotations = nil; w.gate().JudgeShoot(t.Context(), unstamped, reverted).Allowed() {
				t.Fatalf("round %d: the same roll passes although it reverts nothing", round)
			}
		}
	}
}

// FuzzPayload has the gate judge, stamp and inspect any bytes as a payload.
func FuzzPayload(f *testing.F) {
	for _, seed := range []string{
		deployment("api", "2"), deployment("worker", "1") + worker, deployment("api", "1") + "\n   replicas: 2", "a: &a [*a]", "- 1\n---\n\ufeff{}\r\n--- x",
		`{"apiVersion": "v1", "kind": "List", "items": [{}]} {"kind": 1}`,
		object("v1 Service", "api", "spec: {type: NodePort, ports: [{port: 80, nodePort: 30000}]}"),
		object("batch/v1 CronJob", "c", "spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: a}]}}}}}"),
		annotated(object("apps/v1 StatefulSet", "s", "spec: {volumeClaimTemplates: [{}]}"), "delete-on-invalid-update: 'true'"),
		object("apiextensions.k8s.io/v1 CustomResourceDefinition", "ws.example", "spec: {group: example, names: {kind: W}, versions: [{name: v1, served: true}]}") + "\n---\n" + object("example/v1 W", "w", ""),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		r := heldRollout(t)
		r.after = []string{payload}
		g := r.withSecrets()
		for _, finding := range g.JudgeManagedResource(t.Context(), r.old, r.mr).Findings {
			if strings.ContainsAny(finding.Message, "\n\r\x1b") {
				t.Errorf("a message is not one plain line: %q", finding.Message)
			}
		}
		g.StampManagedResource(t.Context(), r.old, r.mr)
		g.Inspect(t.Context(), r.mr)

		// Whatever is wrong with a payload, keeping it is no offence.
		r.before = r.after
		if verdict := r.judge(); !verdict.Allowed() && !strings.Contains(verdict.Denial(), string(v1alpha1.RulePayloadTooLarge)) {
			t.Errorf("the same payload again is denied: %s", verdict.Denial())
		}
	})
}
