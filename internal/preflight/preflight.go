// Package preflight finds what an upgrade of Kubernetes, or a replacement of nodes, would break in a cluster. The
// command line runs its rules on the spot. A seed runs them in the background, and reports the results to the garden.
package preflight

import (
	"context"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

// Risk is one thing that an upgrade would break. Its message holds no running clock.
type Risk = releasesv1alpha1.UpgradeRisk

// Upgrade is what the rules look at, and must not change.
type Upgrade struct {
	*inventory.Cluster
	// To is the Kubernetes 1.x to come.
	To int
	// Shoot is nil if the cluster is not known as one. Its worker pools are taken for those after the upgrade.
	Shoot *gardencorev1beta1.Shoot
	Now   time.Time
	// GracePeriod is how long a pod may be unready in the normal course of things.
	GracePeriod time.Duration
}

type rule struct {
	id          v1alpha1.RuleID
	description string
	// needs are the parts without which it would be wrong. Without one of uses, it only finds less.
	needs, uses []inventory.Part
	check       func(_ context.Context, _ *Upgrade, report func(Risk))
}

var inside = []rule{drainBlocked, webhookUnavailable, apiRemoved, featureRemoved, podsUnplaceable, downtimeExpected}

// GateRules returns the rules for a gate. findings returns those of one rule.
func GateRules[U any](findings func(context.Context, U, v1alpha1.RuleID) []gate.Finding) (all []gate.Rule[U]) {
	for _, r := range append(slices.Clip(inside), gardenerConstraint) {
		all = append(all, gate.Rule[U]{
			ID: r.id, Default: gate.Warn, Class: gate.Preflight, Description: r.description,
			Check: func(ctx context.Context, u U) []gate.Finding { return findings(ctx, u, r.id) },
		})
	}
	return all
}

// InsideRules returns the IDs of the rules that look inside a cluster.
func InsideRules() (ids []v1alpha1.RuleID) {
	for _, r := range inside {
		ids = append(ids, r.id)
	}
	return ids
}

// Assess runs those rules. Each rule's proven risks come first, and last what it could not read.
func (u *Upgrade) Assess(ctx context.Context) (all []Risk) {
	for _, r := range inside {
		var risks []Risk
		if !slices.ContainsFunc(r.needs, u.lacks) {
			risks = u.run(ctx, r)
		}
		for _, part := range slices.Concat(r.needs, r.uses) {
			if u.lacks(part) {
				risks = append(risks, notChecked(string(part), u.Unread[part]))
			}
		}
		for _, risk := range risks {
			risk.Rule = r.id
			all = append(all, risk)
		}
	}
	return all
}

// mostRisks is for each rule and weight. A risk takes more memory than the object that it is about.
const mostRisks = 500

func (u *Upgrade) run(ctx context.Context, r rule) []Risk {
	var byWeight [weights][]Risk
	more := 0
	r.check(ctx, u, func(risk Risk) {
		if alike := &byWeight[weight(risk, u.To)]; len(*alike) < mostRisks {
			*alike = append(*alike, risk)
		} else {
			more++
		}
	})
	risks := slices.Concat(byWeight[:]...)
	if more > 0 {
		risks = append(risks, Risk{Unproven: true, Message: fmt.Sprintf("and %d more. Fix these first, and check again.", more)})
	}
	return risks
}

func (u *Upgrade) lacks(part inventory.Part) bool { return u.Unread[part] != nil }

func notChecked(what string, err error) Risk {
	return Risk{Message: gate.NotChecked(what, err).Message, Unproven: true, Unchecked: true}
}

const weights = 4

// weight sorts the risks that matter most to an upgrade to Kubernetes 1.to first.
func weight(r Risk, to int) int {
	return slices.Index([]bool{!r.Unproven && int(r.Minor) <= to, !r.Unchecked && int(r.Minor) <= to, !r.Unchecked, true}, true)
}

// FindingOf returns a risk as a finding on an upgrade to Kubernetes 1.to.
func FindingOf(r Risk, to int) gate.Finding {
	f := gate.Finding{Rule: r.Rule, Object: r.Object, Field: r.Field, Message: r.Message, Unproven: r.Unproven || r.Unchecked, Unchecked: r.Unchecked}
	if int(r.Minor) > to {
		f.Message, f.Unproven = "deprecated, but not yet affected: "+f.Message, true
	}
	return f
}

func minor(x int) int32 { return int32(x) } //nolint:gosec // A minor version is below 1000.
