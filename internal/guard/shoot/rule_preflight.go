package shoot

import (
	"context"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/stages"
	"github.com/healthgate/healthgate/internal/text"
)

// preflightRules look inside no shoot. They pick from what its seed has found there the risks that this update runs.
var preflightRules = preflight.GateRules(func(ctx context.Context, u *update, id v1alpha1.RuleID) []gate.Finding {
	all := u.preflight.Get(func() []gate.Finding { return preflightFindings(ctx, u) })
	return slices.DeleteFunc(slices.Clone(all), func(f gate.Finding) bool { return f.Rule != id })
})

func preflightFindings(ctx context.Context, u *update) (findings []gate.Finding) {
	d := disruptionOf(u)
	if d.isNone() {
		return nil
	}
	found := inspectionOf(ctx, u.Env, u.Old)
	failed, running := preflight.OperationOf(u.Old)
	// Every Shoot has an operation now and then, which must not rewrite UpgradeAllowed unless it changes the verdict.
	if u.WhatIf && u.Policy.Rules[v1alpha1.RuleGardenerConstraint] != v1alpha1.ModeEnforce {
		running = nil
	}
	var before, after preflight.Pools
	if !u.WhatIf {
		before, after = preflight.PoolsOf(u.Old), preflight.PoolsOf(u.New)
	}

	for _, risk := range slices.Concat(found.Risks, constraintRisks(u.Old), failed, running) {
		f, applies := d.findingOf(risk)
		if !applies {
			continue
		}
		// Where the rule only warns, a reason for not denying would mislead.
		if u.Policy.Rules[risk.Rule] == v1alpha1.ModeEnforce {
			f.Downgrade(pastMaxHold(u, risk.Since.Time))
			f.Downgrade(otherWayOut(u, d, risk, before.Differ(after)))
		}
		findings = append(findings, f)
	}
	// These are defects of the update itself, which its author can mend at once. So maxHold does not apply.
	for _, risk := range preflight.Displaced(found.Placements, before, after) {
		f := preflight.FindingOf(risk, 0)
		if u.Policy.Rules[risk.Rule] == v1alpha1.ModeEnforce {
			f.Downgrade(mayBeTheCure(u, d))
		}
		findings = append(findings, f)
	}
	return append(findings, gapsIn(u, d, found, before.Differ(after))...)
}

// disruption is what an update does to a running cluster.
type disruption struct {
	// controlPlane and each of nodes are the Kubernetes 1.x before and after.
	controlPlane rise
	nodes        map[string]rise
	// drained are the pools whose nodes will be drained. With perhaps, those of any pool may be.
	drained []string
	perhaps bool
}

type rise struct{ from, to int }

func (r rise) passes(minor int32) bool { return r.from < int(minor) && int(minor) <= r.to }

func disruptionOf(u *update) disruption {
	d := disruption{
		controlPlane: rise{inventory.MinorOf(u.Old.Spec.Kubernetes.Version), inventory.MinorOf(u.New.Spec.Kubernetes.Version)},
		nodes:        map[string]rise{}, perhaps: len(possibleRolls(u)) > 0 || rollingOperation(u) != "",
	}
	gone := poolsOnlyIn(u.Old, u.New)
	for _, p := range u.Pools {
		if p.emptied {
			gone = append(gone, pool{p.name, p.old})
		} else if p.drainsNodes() {
			d.drained, d.nodes[p.name] = append(d.drained, p.name), rise{inventory.MinorOf(p.old.kubernetes), inventory.MinorOf(p.new.kubernetes)}
		}
	}
	for _, removed := range gone {
		// Its pods may go to any other pool, so only what breaks on the oldest is certain.
		oldest := d.controlPlane.to
		for _, p := range poolsOnlyIn(u.New, &gardencorev1beta1.Shoot{}) {
			oldest = min(oldest, inventory.MinorOf(p.spec.kubernetes))
		}
		d.drained, d.nodes[removed.name] = append(d.drained, removed.name), rise{inventory.MinorOf(removed.spec.kubernetes), oldest}
	}
	return d
}

func (d disruption) upgrades() bool {
	return d.controlPlane.from > 0 && d.controlPlane.from < d.controlPlane.to
}

func (d disruption) isNone() bool { return !d.upgrades() && len(d.drained) == 0 && !d.perhaps }

func (d disruption) findingOf(risk preflight.Risk) (_ gate.Finding, applies bool) {
	f := preflight.FindingOf(risk, d.controlPlane.to)
	concerned := slices.DeleteFunc(slices.Clone(d.drained), func(pool string) bool { return len(risk.Pools) > 0 && !slices.Contains(risk.Pools, pool) })
	switch {
	case risk.Unchecked:
		return f, true
	case risk.OnNodes:
		return f, slices.ContainsFunc(concerned, func(pool string) bool { return d.nodes[pool].passes(risk.Minor) })
	case risk.Minor > 0:
		return f, d.upgrades() && d.controlPlane.from < int(risk.Minor)
	case len(concerned) > 0, risk.Rule == v1alpha1.RuleGardenerConstraint && d.upgrades():
		return f, true
	default:
		// Such an operation may also be what a constraint asks for.
		f.Unproven = true
		return f, d.perhaps
	}
}

// pastMaxHold ends a hold. Gardener's maintenance is all or nothing, so one without end would stop every security patch.
func pastMaxHold(u *update, since time.Time) string {
	switch {
	case since.IsZero(), since.Sub(u.Now) > time.Minute:
		return "it has no date from which maxHold could count"
	case u.Now.Sub(since) > u.Policy.MaxHold.Duration:
		return fmt.Sprintf("it has been so %s, which is longer than maxHold", u.Lasting(since))
	default:
		return ""
	}
}

// otherWayOut says why the update must pass although it runs the risk.
func otherWayOut(u *update, d disruption, risk preflight.Risk, poolsDiffer bool) string {
	switch _, running := preflight.OperationOf(u.Old); {
	case risk.Rule == v1alpha1.RulePodsUnplaceable && poolsDiffer:
		return "the update changes the worker pools, which may make a place for them"
	// Each operation has a new date, so maxHold would not help a Shoot that is reconciled in its maintenance window.
	case len(running) > 0 && risk.Message == running[0].Message && stages.IsMaintenance(u.Policy, u.User):
		return "Gardener's maintenance cannot wait for it"
	case risk.Minor > 0:
		return ""
	default:
		return mayBeTheCure(u, d)
	}
}

// mayBeTheCure says why the update may be a repair. A minor upgrade is none.
func mayBeTheCure(u *update, d disruption) string {
	switch failed, running := preflight.OperationOf(u.Old); {
	case d.upgrades():
		return ""
	case len(faultsIn(u.Env, u.Old.Status.Conditions, "")) > 0, len(failed) > 0, len(running) > 0 && len(u.Old.Status.LastErrors) > 0:
		return "the Shoot has a fault, of which new nodes may be the cure"
	case goesBack(u):
		return "the update goes back to earlier nodes"
	default:
		return ""
	}
}

// goesBack reports whether a pool returns to settings that it has had lately.
func goesBack(u *update) bool {
	history := u.History()
	return slices.ContainsFunc(u.Pools, func(p poolUpdate) bool {
		return p.drainsNodes() && compareMinor(p.old.kubernetes, p.new.kubernetes) == 0 && history.Had(pool{p.name, p.new}.digest())
	}) || slices.ContainsFunc(poolsOnlyIn(u.New, u.Old), func(p pool) bool { return history.Had(p.digest()) })
}

// whereToSeeAll ends a message on an abridged result. The command cannot see the payloads in the seed.
const whereToSeeAll = `"kubectl healthgate preflight" on the shoot lists all that is inside it.`

// gapsIn says once, under the first rule that is on, what the findings do not cover. For a what-if, UpgradeReady does.
func gapsIn(u *update, d disruption, found inspection, poolsDiffer bool) []gate.Finding {
	const what = "what it would break inside the cluster"
	inside := preflight.InsideRules()
	first := slices.IndexFunc(inside, func(id v1alpha1.RuleID) bool { return u.Gate().ModeOf(id) != v1alpha1.ModeOff })
	var gap gate.Finding
	switch {
	case u.WhatIf, !found.expected, first < 0, u.Old.Status.IsHibernated:
		return nil
	case found.err != nil:
		gap = gate.NotChecked(what, found.err)
	case found.Unknown != "":
		gap = gate.NotChecked(what, text.Reason(found.Unknown))
	case d.upgrades() && found.outdated(d.controlPlane.to) != "":
		gap = gate.NotChecked(what, text.Reason(found.outdated(d.controlPlane.to)))
	case found.Abridged, found.PlacementsAbridged && poolsDiffer:
		gap = gate.Finding{Message: "there may be more than the seed's report has room for. " + whereToSeeAll, Unproven: true}
	default:
		return nil
	}
	gap.Rule = inside[first]
	return []gate.Finding{gap}
}
