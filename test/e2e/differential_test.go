//go:build long

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	mutationSeed  = flag.Uint64("mutation-seed", 1, "Seed of the differential test")
	mutationCount = flag.Int("mutations", 360, "Number of mutations in the differential test")
)

// experiment is one mutation, and what the resource manager made of it.
type experiment struct {
	kind, description string
	base, mutated     string
	// neighbour is a document of base that a second ManagedResource applies in the seed, if any.
	neighbour string
	// movesToSeed is set if base goes to a shoot, and the update also changes the class.
	movesToSeed bool

	ns string
	// failure is the message of a ResourcesApplied that stays False, or says what else the update has broken.
	failure string
	lost    bool
	// robbed is set if the neighbour's object has been deleted.
	robbed bool
}

// With the gate in audit mode every mutation reaches the real resource manager, and the audit log tells which of
// them the gate would have denied.
func TestTheGateAgreesWithTheResourceManager(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, func(s *sandbox.Sandbox, _ context.Context) error {
		return s.AddGardenerCRDs("autoscaling.k8s.io_verticalpodautoscalers")
	}, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddSharedShoot, (*sandbox.Sandbox).AddHealthgate)
	e.must(e.SetPolicy(t.Context(), v1alpha1.PolicySpec{Mode: v1alpha1.ModeAudit}))

	experiments := e.designExperiments()
	var conducting sync.WaitGroup
	slots := make(chan struct{}, 12)
	for i, x := range experiments {
		slots <- struct{}{}
		conducting.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint(i), func(t *testing.T) { e.in(t).conduct(x) })
		})
	}
	conducting.Wait()

	wouldDeny, fired := e.audited("would-deny"), e.audited("audit")
	var failures, caught, warned, robbed, foretold int
	denials := map[string]int{}
	for _, x := range experiments {
		if x.robbed {
			if robbed++; strings.Contains(fired[x.ns], "ownership-conflict") {
				foretold++
			} else {
				t.Logf("not foretold in %s, with warnings [%s]: %s", x.ns, fired[x.ns], x.description)
			}
		}
		rules := wouldDeny[x.ns]
		for rule := range strings.SplitSeq(rules, ",") {
			denials[x.kind+" by "+rule]++
		}
		switch {
		case rules != "" && x.failure == "" && !x.lost, strings.Contains(rules, "ownership-conflict") && !x.robbed:
			t.Errorf("false denial by %s in %s: %s, %s", rules, x.ns, x.kind, x.description)
		case x.failure == "":
		case rules != "":
			failures, caught = failures+1, caught+1
		default:
			failures++
			if fired[x.ns] != "" {
				warned++
			}
			t.Logf("missed, with warnings [%s]: %s, %s: %.200s", fired[x.ns], x.kind, x.description, x.failure)
		}
	}
	share := 100 * float64(caught) / float64(failures)
	t.Logf("%d mutations with seed %d: the resource manager failed on %d, and the gate would have denied %d of those (%.1f%%) and warned of %d more",
		len(experiments), *mutationSeed, failures, caught, share, warned)
	t.Logf("%d updates deleted another ManagedResource's object, and the gate foretold %d of those", robbed, foretold)
	if foretold < robbed*9/10 {
		t.Error("the gate must foretell 90% of such deletions")
	}
	for _, denial := range []string{"reference by reference-broken", "CRD by object-invalid", "owner by ownership-conflict"} {
		if denials[denial] == 0 {
			t.Errorf("there is no denial of the kind %s, so none could be false", denial)
		}
	}
	if failures < len(experiments)/4 || failures > len(experiments)*3/4 {
		t.Error("the mutations must be a mix of harmful and harmless ones")
	}
	if share < 95 {
		t.Error("the gate must catch 95% of real failures")
	}
}

func (e env) designExperiments() []*experiment {
	r := rand.New(rand.NewPCG(*mutationSeed, 0))
	var experiments []*experiment
	for seen := map[string]bool{}; len(experiments) < *mutationCount; {
		kind := mutationKinds[len(experiments)%len(mutationKinds)]
		files, err := filepath.Glob(filepath.Join("testdata", kind.payloads))
		e.must(err)
		file := pick(r, files)
		content, err := os.ReadFile(file)
		e.must(err)
		// The mutations see a placeholder that is itself a valid name.
		base := strings.ReplaceAll(string(content), "NAMESPACE", placeholder)
		mutated, description := pick(r, kind.ways)(r, base)
		// Some kinds have few places to strike, so a repeat is let through now and then.
		if mutated == "" || mutated == base || seen[mutated] && r.IntN(20) > 0 {
			continue
		}
		seen[mutated] = true
		x := &experiment{kind: kind.name, description: filepath.Base(file) + ": " + description, base: base, mutated: mutated}
		if kind.name == ownerKind {
			x.neighbour, x.movesToSeed = pick(r, documentsOf(base)), r.IntN(2) == 0
		}
		experiments = append(experiments, x)
	}
	return experiments
}

const placeholder = "own-namespace"

func (e env) conduct(x *experiment) {
	x.ns = e.ns
	inNamespace := strings.NewReplacer(placeholder, e.ns).Replace
	if x.movesToSeed {
		e = e.forShoot()
	}
	e.create(inNamespace(x.base))
	e.awaitApplied()
	before := e.managedResource().Status.Resources
	var other resourcesv1alpha1.ManagedResource
	if x.neighbour != "" {
		e.applyNeighbour(inNamespace(x.neighbour))
		e.must(e.Client.Get(e.Context(), e.key("other"), &other))
	}
	theirs := e.liveObjects(other.Status.Resources)

	e.patch(e.managedResource(), fmt.Sprintf(`{"spec":{"class":"seed","secretRefs":[{"name":%q}]}}`, e.writeSecret(inNamespace(x.mutated))))
	var failingSince time.Time
	e.eventually(func() error {
		mr := e.managedResource()
		c := applied(mr)
		x.robbed = !slices.EqualFunc(theirs, e.liveObjects(other.Status.Resources), func(a, b *unstructured.Unstructured) bool { return a.GetUID() == b.GetUID() })
		switch {
		case x.robbed:
			return nil // The neighbour may create its object again after each deletion, and then neither ever settles.
		case c.Status == gardencorev1beta1.ConditionTrue && mr.Status.ObservedGeneration == mr.Generation:
			x.failure = ""
			return nil
		case !isLastingFailure(c):
			failingSince = time.Time{}
		case failingSince.IsZero():
			failingSince = time.Now()
		case time.Since(failingSince) > time.Second:
			x.failure = c.Message
			return nil
		}
		return fmt.Errorf("%s: the resource manager has not settled: %+v", x.description, c)
	})

	x.lost = !x.movesToSeed && len(e.liveObjects(before)) < len(before)
	if x.failure == "" && x.robbed && x.movesToSeed {
		x.failure = "the change of class has deleted the neighbour's object"
	}
	if x.failure == "" && !x.robbed {
		x.failure = e.missingKey()
	}
	// This ends the resource manager's retries.
	e.patch(e.managedResource(), `{"metadata":{"annotations":{"resources.gardener.cloud/ignore":"true"}}}`)
	// And this the retries of the stand-in for the kubelet, which would otherwise fall behind.
	for _, kind := range []client.Object{&appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.ReplicaSet{}, &corev1.Pod{}} {
		e.must(e.Client.DeleteAllOf(e.Context(), kind, client.InNamespace(e.ns)))
	}
}

// liveObjects leaves out those of the seed that are gone or going.
func (e env) liveObjects(refs []resourcesv1alpha1.ObjectReference) (objects []*unstructured.Unstructured) {
	for _, ref := range refs {
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(ref.GroupVersionKind())
		err := e.Client.Get(e.Context(), client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj)
		if e.must(client.IgnoreNotFound(err)); err == nil && obj.GetDeletionTimestamp() == nil {
			objects = append(objects, obj)
		}
	}
	return objects
}

// missingKey starts a pod from the template of each applied workload, since those that run have read their keys long
// ago. It describes one that waits for a key, if any.
func (e env) missingKey() string {
	for i, obj := range e.liveObjects(e.managedResource().Status.Resources) {
		var workload struct {
			Spec struct {
				Template             *corev1.PodTemplateSpec
				JobTemplate          *batchv1.JobTemplateSpec
				VolumeClaimTemplates []corev1.PersistentVolumeClaim
			}
		}
		encoded, err := obj.MarshalJSON()
		e.must(errors.Join(err, json.Unmarshal(encoded, &workload)))
		template := workload.Spec.Template
		if job := workload.Spec.JobTemplate; job != nil {
			template = &job.Spec.Template
		}
		if template == nil || !bytes.Contains(encoded, []byte(`"key":`)) {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: fmt.Sprint("probe-", i)}, Spec: template.Spec}
		for _, claim := range workload.Spec.VolumeClaimTemplates {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name})
		}
		if e.Client.Create(e.Context(), pod) != nil {
			continue // A pod that is not admitted waits for no key.
		}
		e.eventually(func() error {
			if e.must(e.Client.Get(e.Context(), client.ObjectKeyFromObject(pod), pod)); len(pod.Status.ContainerStatuses) == 0 {
				return errors.New("the pod has not been started")
			}
			return nil
		})
		e.must(e.Client.Delete(e.Context(), pod.DeepCopy()))
		for _, c := range pod.Status.ContainerStatuses {
			if w := c.State.Waiting; w != nil && (w.Reason == "CreateContainerConfigError" || w.Reason == "ContainerCreating") {
				return fmt.Sprintf("a pod of %s waits in %s", obj.GetName(), w.Reason)
			}
		}
	}
	return ""
}

// isLastingFailure passes over what a retry cures: a conflict, and the deletion before an object is recreated. While
// it retries, the resource manager keeps the reason and turns the status to Progressing.
func isLastingFailure(c gardencorev1beta1.Condition) bool {
	return (c.Status == gardencorev1beta1.ConditionFalse || c.Reason == resourcesv1alpha1.ConditionApplyFailed) &&
		!strings.Contains(c.Message, "the object has been modified") && !strings.HasPrefix(c.Message, "deleted object")
}
