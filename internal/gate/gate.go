// Package gate decides whether an update of a ManagedResource or Shoot may go ahead. It is the one engine behind the
// webhook and the command line, and sees the world only through a Cluster.
package gate

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
)

// Gate judges updates under one policy at one moment.
type Gate struct {
	Cluster Cluster
	Policy  *policy.Policy
	Now     time.Time
	// Own is the ManagedResource that deploys healthgate, if any. It is never judged.
	Own types.NamespacedName
	// Admissions are this replica's, or nil outside the server. A DryRun adds nothing to them.
	Admissions *releases.Admissions
	DryRun     bool
	Memory     *Memory

	// clockless makes messages say since when instead of for how long, and speak of an update that is yet to be made.
	clockless bool
}

// JudgeManagedResource gives the verdict on an update, or on a creation if old is nil.
func (g *Gate) JudgeManagedResource(ctx context.Context, old, mr *resourcesv1alpha1.ManagedResource) Verdict {
	if !g.startsRollout(old, mr) {
		return Verdict{}
	}
	subject := subject{ObjectMeta: &mr.ObjectMeta, resource: "mr", exists: old != nil}
	return judge(ctx, g, subject, payloadRules, func(ctx context.Context) *payloadUpdate {
		u := g.Memory.takeOver(ctx, old, mr)
		if u == nil {
			return g.readPayloadUpdate(ctx, old, mr, false)
		}
		// Another webhook may have changed the metadata since, and the policy its checks.
		if u.mr.ObjectMeta = mr.ObjectMeta; u.Policy != g.Policy {
			u.checked, u.assessed = nil, nil
		}
		u.Gate = g
		return u
	})
}

// JudgeShoot gives the verdict on an update. A creation, for which old is nil, is always allowed.
func (g *Gate) JudgeShoot(ctx context.Context, old, shoot *gardencorev1beta1.Shoot) Verdict {
	if !g.mayRollShoot(old, shoot) {
		return Verdict{}
	}
	subject := subject{ObjectMeta: &shoot.ObjectMeta, resource: "shoot", exists: true}
	return judge(ctx, g, subject, shootRules, func(context.Context) *shootUpdate { return g.newShootUpdate(old, shoot) })
}

// subject is the object under judgement.
type subject struct {
	*metav1.ObjectMeta
	// resource is what kubectl calls its kind.
	resource string
	exists   bool
}

// update is what the rules of one kind look at.
type update interface {
	// exemption says why the rules of a class only warn about this update, if they do.
	exemption(ctx context.Context, of class) string
}

// judge runs the rules, and then decides what becomes of their findings. Whatever can soften a finding is looked up
// only if there is one.
func judge[U update](ctx context.Context, g *Gate, s subject, rules []rule[U], read func(context.Context) U) Verdict {
	checkCtx, cancel := leaveTimeToDecide(ctx)
	defer cancel()
	u := read(checkCtx)

	var findings []Finding
	for _, r := range rules {
		if g.modeOf(r.id) == v1alpha1.ModeOff {
			continue
		}
		for _, f := range capped(r.check(u, checkCtx)) {
			f.Rule = r.id
			f.WouldDeny = !f.unproven && (r.class != advice || g.Policy.Rules[r.id] == v1alpha1.ModeEnforce)
			if r.class == payloadRule && !f.Unchecked && !f.summary {
				f.Codes = []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorConfigurationProblem}
			}
			if (r.class == healthRule || r.class == releaseRule) && f.WouldDeny {
				f.excuse(u.exemption(ctx, r.class))
			}
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 {
		return Verdict{}
	}
	verdict := g.decide(ctx, s, findings)
	if !verdict.Allowed() {
		g.admissions().Cancel(nameOf(s), g.Now)
	}
	return verdict
}

// leaveTimeToDecide keeps a quarter of the time from the rules, so that a slow target cannot starve the lookups that
// soften their findings.
func leaveTimeToDecide(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)*3/4)
	}
	return context.WithCancel(ctx)
}

// pastGrace reports whether a fault that began at since has lasted long enough to gate. An undated one never has.
func (g *Gate) pastGrace(since time.Time) bool {
	return !since.IsZero() && g.Now.Sub(since) > g.Policy.GracePeriod.Duration
}
