package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller/controllertest"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/releases"
)

var release = v1alpha1.ReleaseID{Provider: "demo", Kubernetes: "1.34.2"}

// denialUnder has the rule itself deny the release, so that a change of its words fails these tests. It runs on a
// seed that has those settings from the garden.
func denialUnder(t *testing.T, settings v1alpha1.Releases, records []v1alpha1.ReleaseRecord) string {
	t.Helper()
	env := (&guardtest.World{TB: t}).Env()
	env.Policy.Records, env.Policy.Garden = records, v1alpha1.GardenSettings{MaxUnproven: settings.MaxUnproven, Blocked: settings.Blocked}
	old := controllertest.Shoot("garden", gardencorev1beta1.ConditionTrue)
	updated := old.DeepCopy()
	updated.Spec.Kubernetes.Version = release.Kubernetes
	return `task "Deploying DNS" failed: admission webhook "managedresources.healthgate.dev" denied the request: ` + shoot.Kind.Review(env, old, updated).Judge(t.Context()).Denial()
}

func onVerdict(t *testing.T) string {
	return denialUnder(t, v1alpha1.Releases{}, guardtest.BadRelease(release))
}

type garden struct {
	*controllertest.Fixture
	t      *testing.T
	now    time.Time
	leader *reconciler
}

func newGarden(t *testing.T) *garden {
	g := &garden{Fixture: controllertest.New(t), t: t, now: guardtest.Now}
	g.elect()
	return g
}

func (g *garden) elect() {
	g.leader = newReconciler(g.Server)
	g.leader.now = func() time.Time { return g.now }
}

// failed creates a Shoot on the seed "one", which has just failed with that error.
func (g *garden) failed(object, description string, edits ...func(*gardencorev1beta1.Shoot)) {
	namespace, name, _ := strings.Cut(object, "/")
	s := controllertest.Shoot(namespace, gardencorev1beta1.ConditionTrue)
	g.now = g.now.Add(time.Second)
	s.Name, s.Status.SeedName, s.Status.LastErrors = name, new("one"), []gardencorev1beta1.LastError{{Description: description}}
	s.Status.LastOperation = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateFailed, LastUpdateTime: metav1.NewTime(g.now)}
	for _, edit := range edits {
		edit(s)
	}
	g.Must(g.API.Create(g.t.Context(), s))
}

func (g *garden) edit(object string, edit func(*gardencorev1beta1.Shoot)) {
	namespace, name, _ := strings.Cut(object, "/")
	var s gardencorev1beta1.Shoot
	g.Must(g.API.Get(g.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &s))
	edit(&s)
	g.Must(g.API.Update(g.t.Context(), &s))
}

func endsAs(state gardencorev1beta1.LastOperationState) func(*gardencorev1beta1.Shoot) {
	return func(s *gardencorev1beta1.Shoot) { s.Status.LastOperation.State = state }
}

// expectRetries runs a round, and then does with each retry what Gardener would do.
func (g *garden) expectRetries(when string, want ...string) {
	g.t.Helper()
	g.Reconcile(g.leader)
	var shoots gardencorev1beta1.ShootList
	g.Must(g.API.List(g.t.Context(), &shoots))
	var got []string
	for _, s := range shoots.Items {
		if s.Annotations[v1beta1constants.GardenerOperation] == "retry" {
			delete(s.Annotations, v1beta1constants.GardenerOperation)
			s.Generation++
			s.Status.ObservedGeneration, s.Status.LastOperation.State = s.Generation, gardencorev1beta1.LastOperationStateProcessing
			g.Must(g.API.Update(g.t.Context(), &s))
			got = append(got, guard.NameOf(&s))
		}
	}
	if !slices.Equal(got, want) {
		g.t.Errorf("%s: want retries of %q, got %q", when, want, got)
	}
}

func TestAShootIsRetriedOnlyOnceItsHoldHasEnded(t *testing.T) {
	type status = releasesv1alpha1.ReleaseStatus
	judged := func(verdict v1alpha1.ReleaseVerdict, counts v1alpha1.ReleaseCounts, heldIn ...v1alpha1.Segment) *status {
		return &status{Verdict: verdict, ReleaseFindings: v1alpha1.ReleaseFindings{Counts: &counts, HeldIn: heldIn}}
	}
	none, proven := v1alpha1.ReleaseCounts{}, v1alpha1.ReleaseCounts{Proven: 1}
	badOn := func(seed string) *status {
		s := judged("Proven", proven)
		s.Shared = &v1alpha1.SharedVerdict{Seeds: []v1alpha1.SeedEvidence{{Name: seed, Verdict: "Bad"}}}
		return s
	}
	blocking := func(version, reason string) v1alpha1.Releases {
		return v1alpha1.Releases{Blocked: &v1alpha1.Blocks{{Kubernetes: version, Reason: reason}}}
	}
	blocked, capped, free := blocking("1.34.*", "it \"hangs\"\nunhealthy-rollout: (release x), which"), v1alpha1.Releases{MaxUnproven: 1}, v1alpha1.Releases{}
	trying := releases.Find(nil, release)
	trying.Rollouts = []v1alpha1.ReleaseRollout{{Object: "other/b", Project: "other", Outcome: v1alpha1.OutcomePending}}
	tried := func(verdict v1alpha1.ReleaseVerdict, counts v1alpha1.ReleaseCounts) *status {
		s := judged(verdict, counts)
		s.Shared = &v1alpha1.SharedVerdict{Seeds: []v1alpha1.SeedEvidence{{Name: "two", Trying: &v1alpha1.Trying{Clusters: 1, Projects: []string{"other"}}}}}
		return s
	}
	verdict, block, limit := onVerdict(t), denialUnder(t, blocked, nil), denialUnder(t, capped, []v1alpha1.ReleaseRecord{trying})

	for name, c := range map[string]struct {
		denial   string
		settings v1alpha1.Releases
		release  *status
		ended    bool
	}{
		"Bad":                       {verdict, free, judged("Bad", none), false},
		"Failing":                   {verdict, free, judged("Failing", none), false},
		"Cleared":                   {verdict, free, judged("Cleared", none), true},
		"deleted":                   {verdict, free, nil, true},
		"held in its segment":       {verdict, free, judged("Bad", none, v1alpha1.Segment{Provider: "demo"}), false},
		"held in another segment":   {verdict, free, judged("Bad", none, v1alpha1.Segment{Provider: "other"}), true},
		"held on its seed":          {verdict, free, badOn("one"), false},
		"held on another seed":      {verdict, free, badOn("two"), true},
		"cleared, but blocked":      {verdict, blocked, judged("Cleared", none), false},
		"blocked without a Release": {block, blocked, nil, false},
		"another block is left":     {block, blocking("1.35.0", "it is slow"), nil, true},
		"unblocked, but Bad":        {block, free, judged("Bad", none), false},
		"capped":                    {limit, capped, tried("Unproven", v1alpha1.ReleaseCounts{Pending: 1}), false},
		"capped by a broken one":    {limit, capped, tried("Unproven", v1alpha1.ReleaseCounts{Broken: 1}), false},
		"capped, and proven since":  {limit, capped, tried("Proven", v1alpha1.ReleaseCounts{Pending: 1, Proven: 1}), true},
		"capped, with room again":   {limit, capped, judged("Unproven", v1alpha1.ReleaseCounts{Broken: 1}), true},
		"the cap is gone":           {limit, free, tried("Unproven", v1alpha1.ReleaseCounts{Pending: 1}), true},
	} {
		g := newGarden(t)
		g.SetPolicy(v1alpha1.PolicySpec{Releases: c.settings})
		if c.release != nil {
			g.Must(g.API.Create(t.Context(), &releasesv1alpha1.Release{
				ObjectMeta: metav1.ObjectMeta{Name: releases.Name(release)}, Spec: releasesv1alpha1.ReleaseSpec{ReleaseID: release}, Status: *c.release,
			}))
		}
		if g.failed("a/a", c.denial); c.ended {
			g.expectRetries(name, "a/a")
			g.ExpectEvents("ShootRetried", 1)
		} else {
			g.expectRetries(name)
			g.ExpectWrites(name, 0)
		}
	}
}

func TestLookAlikesAreNotRetried(t *testing.T) {
	g, denial := newGarden(t), onVerdict(t)
	g.failed("another-error/a", "no node has joined")
	g.failed("another-webhook/a", strings.ReplaceAll(denial, "healthgate.dev", "example.com"))
	g.failed("another-rule/a", strings.Replace(denial, "request: ", "request: unhealthy-rollout: this update restarts a Deployment.\n", 1))
	for name, edit := range map[string]func(*gardencorev1beta1.Shoot){
		"still-trying": endsAs(gardencorev1beta1.LastOperationStateError),
		"no-operation": func(s *gardencorev1beta1.Shoot) { s.Status.LastOperation = nil },
		"no-errors":    func(s *gardencorev1beta1.Shoot) { s.Status.LastErrors = nil },
		"new-spec":     func(s *gardencorev1beta1.Shoot) { s.Generation++ },
		"error-code": func(s *gardencorev1beta1.Shoot) {
			s.Status.LastErrors[0].Codes = []gardencorev1beta1.ErrorCode{"ERR_A"}
		},
		"second-error": func(s *gardencorev1beta1.Shoot) {
			s.Status.LastErrors = append(s.Status.LastErrors, gardencorev1beta1.LastError{Description: "no node has joined"})
		},
		"own-operation": func(s *gardencorev1beta1.Shoot) {
			s.Annotations = map[string]string{v1beta1constants.GardenerOperation: "rotate-ca-start"}
		},
	} {
		g.failed(name+"/a", denial, edit)
	}
	g.expectRetries("look-alikes")
	g.failed("due/a", denial)
	g.SetPolicy(v1alpha1.PolicySpec{Mode: v1alpha1.ModeOff})
	g.expectRetries("under the kill switch")
	g.ExpectWrites("so far", 0)
	g.SetPolicy(v1alpha1.PolicySpec{})
	g.expectRetries("without it", "due/a")
}

func TestAFewShootsAreRetriedAtATime(t *testing.T) {
	g, denial := newGarden(t), onVerdict(t)
	for _, object := range strings.Fields("a/1 a/2 a/3 a/4 b/1 c/1 d/1 e/1 f/1 g/1") {
		g.failed(object, denial)
	}
	g.expectRetries("at first", "a/1", "a/2", "b/1", "c/1", "d/1")
	g.edit("b/1", func(s *gardencorev1beta1.Shoot) { s.Annotations = nil })
	g.expectRetries("after a tenant has removed its note")
	g.edit("b/1", endsAs(gardencorev1beta1.LastOperationStateSucceeded))
	g.expectRetries("after a success", "e/1")
	g.elect()
	g.expectRetries("under a new leader")

	g.now = g.now.Add(slotLasts)
	g.edit("a/1", func(s *gardencorev1beta1.Shoot) {
		s.Annotations = controllertest.Annotation(v1alpha1.AnnotationRetried, note{metav1.NewTime(g.now), 2, 1})
	})
	g.expectRetries("once those are stuck, whatever their notes say", "a/3", "a/4", "f/1", "g/1")
}

func TestAShootGetsThreeRetriesUntilItSucceeds(t *testing.T) {
	g := newGarden(t)
	g.failed("a/a", onVerdict(t), func(s *gardencorev1beta1.Shoot) { s.Annotations = map[string]string{v1alpha1.AnnotationRetried: "{"} })
	for i := range mostRetries {
		g.expectRetries(fmt.Sprint("failure ", i), "a/a")
		g.edit("a/a", endsAs(gardencorev1beta1.LastOperationStateFailed))
		g.elect()
	}
	g.now = g.now.Add(100 * time.Hour)
	g.expectRetries("after the last")
	g.ExpectWrites("in all", 2*mostRetries)

	g.edit("a/a", endsAs(gardencorev1beta1.LastOperationStateSucceeded))
	g.expectRetries("after a success")
	g.expectRetries("at rest")
	g.ExpectWrites("to remove the note", 1)
	g.edit("a/a", endsAs(gardencorev1beta1.LastOperationStateFailed))
	g.expectRetries("after a new failure", "a/a")
}

// refusing takes writes to the status, and refuses those to the Shoots of one project.
type refusing struct {
	client.Client
	project string
}

func (c refusing) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	if obj.GetNamespace() == c.project {
		return errors.New("the Shoot is invalid")
	}
	return c.Client.Patch(ctx, obj, patch, opts...)
}

func TestARefusedRetryRestsAndCostsNoAttempt(t *testing.T) {
	g := newGarden(t)
	willing := g.Client
	g.Client = refusing{willing, "a"}
	g.failed("a/a", onVerdict(t))
	for range mostRetries + 1 {
		g.expectRetries("while it is refused")
		g.expectRetries("while it rests")
		g.ExpectEvents("ShootNotRetried", 1)
		g.now = g.now.Add(restFor)
	}
	g.Client = willing
	g.expectRetries("once it is taken", "a/a")
}
