package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/test/sandbox"
)

const (
	drainBlocked = string(v1alpha1.RuleDrainBlocked)
	badBudget    = `drain-blocked: PodDisruptionBudget "pool-a/web" allows no eviction`
)

var (
	quickPreflight = v1alpha1.Preflight{Enabled: true, Period: &metav1.Duration{Duration: 5 * time.Second}}
	enforcedDrains = v1alpha1.PolicySpec{Preflight: quickPreflight, Rules: map[v1alpha1.RuleID]v1alpha1.Mode{v1alpha1.RuleDrainBlocked: v1alpha1.ModeEnforce}}
)

// inspected is a Shoot with a real cluster.
type inspected struct {
	*sandbox.Landscape
	garden, seed, cluster env
	shoot                 *gardencorev1beta1.Shoot
	// requests are those of the seed to the cluster.
	requests *requestLog
}

type inspectedStep struct {
	name string
	run  func(inspected)
}

func TestABadBudgetShowsOnItsShootInTheGarden(t *testing.T) {
	playOnAShoot(t, []inspectedStep{
		{"the garden's policy alone enables the checks", inspected.enabledInTheGarden},
		{"a bad budget shows, and warns on the upgrade", inspected.showsAndWarns},
		{"it denies where enforced, but for an override or after maxHold", inspected.holds},
		{"it clears after the fix", inspected.clears},
	})
}

// playOnAShoot starts one landscape for all steps, each of which builds on those before it.
func playOnAShoot(t *testing.T, steps []inspectedStep) {
	t.Helper()
	l := startLandscape(t)
	shoot, err := l.AddShoot(t.Context())
	l.garden.must(err)
	s := inspected{Landscape: l.Landscape, shoot: shoot, garden: l.garden.at(shoot.Namespace), seed: l.seeds[0].at(sandbox.DemoShootNamespace)}
	// The pods keep to the pool that is named after their namespace.
	s.cluster = env{T: t, Sandbox: s.seed.Shoot}.at("pool-a")
	s.requests = s.cluster.logRequests()
	s.seed.must(s.seed.SetShootKubeconfig(t.Context(), s.seed.ns, s.requests.kubeconfig))
	s.cluster.runReplicas("web", "1", 2)

	for _, step := range steps {
		passed := t.Run(step.name, func(t *testing.T) {
			own := s
			own.garden.T, own.seed.T, own.cluster.T = t, t, t
			step.run(own)
		})
		if !passed {
			return
		}
	}
	s.garden.expectNothingForbidden()
	s.seed.expectNothingForbidden()
}

func (s inspected) refresh() *gardencorev1beta1.Shoot {
	s.garden.Helper()
	s.garden.awaitShoot(s.shoot, "there", func() bool { return true })
	return s.shoot.DeepCopy()
}

// awaitReady takes an empty status for a Shoot without the constraint.
func (s inspected) awaitReady(status string, words ...string) gardencorev1beta1.Condition {
	s.garden.Helper()
	return s.garden.awaitIn(func() []gardencorev1beta1.Condition { return s.refresh().Status.Constraints }, v1alpha1.ConstraintUpgradeReady, status, words...)
}

func (s inspected) awaitUpgrade(denied, warned string) string {
	s.garden.Helper()
	return s.garden.awaitAnswer(denied, warned, s.garden.tryingOn(s.shoot, minorUpgrade)).text()
}

// awaitRenewal returns the seed's results once it has written its report again, which it does in each period.
func (s inspected) awaitRenewal() *releasesv1alpha1.PreflightReport {
	s.garden.Helper()
	var first, report releasesv1alpha1.SeedReport
	key := lookup.ReportKey(s.seed.SeedName)
	s.garden.must(s.garden.Client.Get(s.garden.Context(), key, &first))
	s.garden.eventually(func() error {
		report = releasesv1alpha1.SeedReport{}
		if s.garden.must(s.garden.Client.Get(s.garden.Context(), key, &report)); report.Spec.RenewTime.Equal(&first.Spec.RenewTime) {
			return fmt.Errorf("the report is still of %s", first.Spec.RenewTime)
		}
		return nil
	})
	return report.Spec.Preflight
}

func (s inspected) setPolicy(in env, policy v1alpha1.PolicySpec) {
	in.Helper()
	in.must(in.SetPolicy(in.Context(), policy))
}

func (s inspected) enabledInTheGarden() {
	s.setPolicy(s.garden, v1alpha1.PolicySpec{Preflight: quickPreflight})
	if ready := s.awaitReady("True"); ready.Reason != "HealthGateReady" {
		s.garden.Errorf("a sound cluster gets %+v", ready)
	}
	s.seed.awaitPolicyCondition(v1alpha1.ConditionPreflightReported, "InSeedReport")
	s.awaitUpgrade("", "")
}

func (s inspected) showsAndWarns() {
	s.garden.awaitShoot(s.shoot, "labelled healthy", func() bool { return s.shoot.Labels[v1beta1constants.ShootStatus] == "healthy" })
	before := s.refresh()
	s.cluster.putBudget("web", "web", "minAvailable: 2")
	if ready := s.awaitReady("False", badBudget); !slices.Equal(ready.Codes, []gardencorev1beta1.ErrorCode{v1alpha1.ErrorUpgradeNotReady}) {
		s.garden.Errorf("its codes are %v", ready.Codes)
	}
	s.garden.expectText(s.awaitUpgrade("", drainBlocked), badBudget)
	s.garden.expectText(s.garden.shown(0, "status", "shoots"), "1.34.1 seed-1 no "+badBudget)

	// By now gardener-controller-manager has had time to react.
	s.awaitRenewal()
	if after := s.refresh(); after.Generation != before.Generation || !maps.Equal(after.Labels, before.Labels) ||
		!equality.Semantic.DeepEqual(after.Status.LastOperation, before.Status.LastOperation) || len(after.Status.LastErrors) > 0 {
		s.garden.Errorf("Gardener has done something about it:\n%s\nbecame\n%s", before, after)
	}
}

func (s inspected) holds() {
	s.setPolicy(s.garden, enforcedDrains)
	s.garden.expectText(s.awaitUpgrade(drainBlocked, ""), badBudget, "kubectl healthgate override")
	s.garden.awaitUpgradeAllowed(s.shoot, "False", badBudget)

	s.garden.kubectl(0, "", "healthgate", "override", "shoot/a", "--reason", "the outage is agreed")
	s.awaitUpgrade("", drainBlocked)
	s.garden.kubectl(0, "", "annotate", "shoot/a", v1alpha1.AnnotationOverrideUntil+"-", v1alpha1.AnnotationOverrideReason+"-")
	s.awaitUpgrade(drainBlocked, "")

	brief := enforcedDrains
	brief.MaxHold = &metav1.Duration{Duration: time.Second}
	s.setPolicy(s.garden, brief)
	s.garden.expectText(s.awaitUpgrade("", drainBlocked), "longer than maxHold")
	s.setPolicy(s.garden, enforcedDrains)
	s.awaitUpgrade(drainBlocked, "")
}

func (s inspected) clears() {
	s.cluster.putBudget("web", "web", "minAvailable: 1")
	if ready := s.awaitReady("True"); len(ready.Codes) > 0 || strings.Contains(ready.Message, drainBlocked) {
		s.garden.Errorf("got %+v", ready)
	}
	s.awaitUpgrade("", "")
	if methods := s.requests.take(); methods != "GET" {
		s.garden.Errorf("the methods of the seed's requests are %q", methods)
	}
}
