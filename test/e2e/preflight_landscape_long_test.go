//go:build long

package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Most of these steps wait for several periods.
func TestUpgradeReadyFollowsTheSeedAndTheShoot(t *testing.T) {
	playOnAShoot(t, []inspectedStep{
		{"the seed's policy alone enables the checks", inspected.enabledOnTheSeed},
		{"a bad budget is enforced", inspected.isHeld},
		{"nothing is written at rest, or for a restart of the seed's healthgate", inspected.restsThroughARestart},
		{"a stale result is Unknown and holds nothing", inspected.goesStale},
		{"a hibernated shoot gets no request", inspected.sleeps},
	})
}

func (s inspected) isHeld() {
	s.cluster.putBudget("web", "web", "minAvailable: 2")
	s.setPolicy(s.garden, enforcedDrains)
	s.awaitReady("False", badBudget)
	s.garden.awaitUpgradeAllowed(s.shoot, "False", badBudget)
	s.awaitUpgrade(drainBlocked, "")
}

func (s inspected) enabledOnTheSeed() {
	s.garden.awaitUpgradeAllowed(s.shoot, "True")
	s.awaitReady("")
	if methods := s.requests.take(); methods != "" {
		s.garden.Errorf("with the checks off, the shoot got %s", methods)
	}
	s.setPolicy(s.seed, v1alpha1.PolicySpec{Preflight: quickPreflight})
	s.awaitReady("True", "Nothing was found", "1.35")
	s.setPolicy(s.seed, v1alpha1.PolicySpec{})
	s.awaitReady("")
}

func (s inspected) restsThroughARestart() {
	before, results := s.refresh(), s.awaitRenewal()
	if len(results.Shoots) != 1 || len(results.Shoots[0].Risks) != 1 || results.Shoots[0].Risks[0].Since.IsZero() {
		s.garden.Fatalf("want one risk with a date, got %+v", results)
	}
	s.seed.must(s.seed.RestartHealthgate(s.seed.Context()))
	// The first report may only repeat what the new server has inherited.
	for range 2 {
		if now := s.awaitRenewal(); !equality.Semantic.DeepEqual(now, results) {
			s.garden.Errorf("%+v became %+v", results, now)
		}
	}
	if after := s.refresh(); after.ResourceVersion != before.ResourceVersion {
		s.garden.Errorf("the Shoot was written:\n%s\nbecame\n%s", before, after)
	}
}

func (s inspected) goesStale() {
	s.seed.must(s.seed.Healthgate.Stop())
	if ready := s.awaitReady("Unknown", "stale"); len(ready.Codes) > 0 {
		s.garden.Errorf("it has the codes %v", ready.Codes)
	}
	s.garden.expectText(s.awaitUpgrade("", drainBlocked), "could not check", "stale")
	s.garden.awaitUpgradeAllowed(s.shoot, "True")
	s.seed.must(s.seed.RestartHealthgate(s.seed.Context()))
	s.awaitReady("False", badBudget)
}

func (s inspected) sleeps() {
	s.garden.expectAdmitted(s.garden.patch(s.shoot, `{"spec":{"hibernation":{"enabled":true}}}`))
	s.garden.must(s.SyncCluster(s.garden.Context(), s.shoot))
	s.awaitReady("Unknown", "hibernated")
	s.requests.take()
	// Two renewals span a whole period.
	s.awaitRenewal()
	s.awaitRenewal()
	if methods := s.requests.take(); methods != "" {
		s.garden.Errorf("it got %s", methods)
	}
}
