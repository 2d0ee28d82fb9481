//go:build long

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	mutationSeed  = flag.Uint64("mutation-seed", 1, "Seed of the differential test")
	mutationCount = flag.Int("mutations", 240, "Number of mutations in the differential test")
)

// experiment is one mutation, and what the resource manager made of it.
type experiment struct {
	kind, description string
	base, mutated     string

	ns string
	// failure is the message of a ResourcesApplied that stays False.
	failure string
	lost    bool
}

// With the gate in audit mode every mutation reaches the real resource manager, and the audit log tells which of
// them the gate would have denied.
func TestTheGateAgreesWithTheResourceManager(t *testing.T) {
	e := onOwn(t, (*sandbox.Sandbox).AddSeedAPIs, func(s *sandbox.Sandbox, _ context.Context) error {
		return s.AddGardenerCRDs("autoscaling.k8s.io_verticalpodautoscalers")
	}, (*sandbox.Sandbox).AddControllers, (*sandbox.Sandbox).AddHealthgate)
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
	var failures, caught, warned int
	for _, x := range experiments {
		switch rules := wouldDeny[x.ns]; {
		case rules != "" && x.failure == "" && !x.lost:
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
	if failures < len(experiments)/4 || failures > len(experiments)*3/4 {
		t.Error("the mutations must be a mix of harmful and harmless ones")
	}
	if share < 95 {
		t.Error("the gate must catch 95% of real failures")
	}
}

func (e env) designExperiments() []*experiment {
	files, err := filepath.Glob(filepath.Join("testdata", "payloads", "*.yaml"))
	e.must(err)
	r := rand.New(rand.NewPCG(*mutationSeed, 0))
	var experiments []*experiment
	for seen := map[string]bool{}; len(experiments) < *mutationCount; {
		kind, file := mutationKinds[len(experiments)%len(mutationKinds)], pick(r, files)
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
		experiments = append(experiments, &experiment{kind: kind.name, description: filepath.Base(file) + ": " + description, base: base, mutated: mutated})
	}
	return experiments
}

const placeholder = "own-namespace"

func (e env) conduct(x *experiment) {
	x.ns = e.ns
	e.create(strings.ReplaceAll(x.base, placeholder, e.ns))
	e.awaitApplied()
	before := e.managedResource().Status.Resources

	e.rollOut(strings.ReplaceAll(x.mutated, placeholder, e.ns))
	var failingSince time.Time
	e.eventually(func() error {
		mr := e.managedResource()
		c := applied(mr)
		switch {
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

	for _, ref := range before {
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(ref.GroupVersionKind())
		err := e.Client.Get(e.Context(), client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, obj)
		e.must(client.IgnoreNotFound(err))
		x.lost = x.lost || apierrors.IsNotFound(err) || obj.GetDeletionTimestamp() != nil
	}
	// This ends the resource manager's retries.
	e.patch(e.managedResource(), `{"metadata":{"annotations":{"resources.gardener.cloud/ignore":"true"}}}`)
}

// isLastingFailure passes over what a retry cures: a conflict, and the deletion before an object is recreated. While
// it retries, the resource manager keeps the reason and turns the status to Progressing.
func isLastingFailure(c gardencorev1beta1.Condition) bool {
	return (c.Status == gardencorev1beta1.ConditionFalse || c.Reason == resourcesv1alpha1.ConditionApplyFailed) &&
		!strings.Contains(c.Message, "the object has been modified") && !strings.HasPrefix(c.Message, "deleted object")
}
