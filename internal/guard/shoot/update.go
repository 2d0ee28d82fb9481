package shoot

import (
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/status"
	"github.com/healthgate/healthgate/internal/text"
)

// update is what a rule sees of an update of a Shoot, and must not change. Health is read from Old, since an update
// cannot set the status.
type update struct {
	*guard.Env
	// Old is empty for a creation.
	Old, New *gardencorev1beta1.Shoot
	Creates  bool
	// Pools are those that exist before and after.
	Pools []poolUpdate

	// preflight holds the findings of all pre-flight rules.
	preflight parallel.Lazy[[]gate.Finding]
	history   parallel.Lazy[rollout.History]
}

// read passes over a Shoot that is being deleted.
func read(_ context.Context, env *guard.Env, stored, submitted client.Object) guard.Update {
	old, shoot := fromObject(stored), fromObject(submitted)
	switch {
	case shoot.DeletionTimestamp != nil, old != nil && old.DeletionTimestamp != nil:
		return nil
	case old == nil:
		return &update{Env: env, Old: &gardencorev1beta1.Shoot{}, New: shoot, Creates: true}
	default:
		return newUpdate(env, old, shoot)
	}
}

func newUpdate(env *guard.Env, old, shoot *gardencorev1beta1.Shoot) *update {
	return &update{Env: env, Old: old, New: shoot, Pools: poolUpdates(old, shoot)}
}

// Judge implements guard.Update.
func (u *update) Judge(ctx context.Context) gate.Verdict {
	return gate.Judge(ctx, u.Gate(), gate.Subject{Object: u.New, Resource: "shoot", Exists: !u.Creates}, u.rules(), u)
}

// HasFinding implements guard.Update.
func (u *update) HasFinding(ctx context.Context) bool {
	return gate.HasFinding(ctx, u.Gate(), u.rules(), u)
}

// ReadAhead implements guard.Update. A Shoot's stamp reads nothing, so there is no wait to share.
func (u *update) ReadAhead(context.Context) {}

// rules leaves out those on health for a new Shoot, which has none yet.
func (u *update) rules() []rule {
	if u.Creates {
		return []rule{knownBadRelease}
	}
	return rules
}

// Stamp implements guard.Update.
func (u *update) Stamp(context.Context) *v1alpha1.Rollout {
	if u.Creates {
		return nil
	}
	change := rollout.Change{Before: health.Shoot(u.Old).State, UnhealthySince: status.FalseSince(u.Old.Status.Conditions...)}
	change.Brought, change.Replaced = changedVersions(u)
	change.Upgraded = upgradedFrom(u, change.Brought)
	for _, roll := range slices.Concat(nodeRolls(u), possibleRolls(u)) {
		change.Rolled, change.Configurations = append(change.Rolled, roll.from.name), append(change.Configurations, roll.from.digest())
		for _, to := range roll.to {
			change.Rolled = append(change.Rolled, to.name)
		}
	}
	// A pool may also go in one update, and come back in place of another.
	for _, removed := range poolsOnlyIn(u.Old, u.New) {
		change.Configurations = append(change.Configurations, removed.digest())
	}
	if len(change.Brought)+len(change.Configurations) == 0 {
		return nil
	}
	return rollout.NewStamp(u.Old, u.History(), change, u.Now)
}

// History implements guard.ReleaseUpdate. A Shoot's generation rises for many reasons, and so cannot tell of a rollout
// that has gone unstamped.
func (u *update) History() rollout.History {
	return u.history.Get(func() rollout.History { return rollout.HistoryOf(u.Old) })
}

// Ailment implements guard.ReleaseUpdate.
func (u *update) Ailment(context.Context) string {
	if IsDown(u.Old) {
		return "the Shoot is unhealthy"
	}
	return ""
}

// key names a Shoot in the field Object of a finding.
func key(shoot *gardencorev1beta1.Shoot) string { return "Shoot/" + guard.NameOf(shoot) }

// minorUpgrade reports whether the control plane's minor version rises, and describes that as the start of a sentence.
func minorUpgrade(u *update) (string, bool) {
	from, to := u.Old.Spec.Kubernetes.Version, u.New.Spec.Kubernetes.Version
	return fmt.Sprintf("%s Kubernetes from %s to %s", u.ThisUpdate("upgrades", "upgrade"), text.Word(from), text.Word(to)), compareMinor(from, to) < 0
}

// compareMinor compares two versions without their patch level. Versions that do not parse count as equal.
func compareMinor(a, b string) int {
	if a == b {
		return 0
	}
	first, errFirst := semver.NewVersion(a)
	second, errSecond := semver.NewVersion(b)
	if errFirst != nil || errSecond != nil {
		return 0
	}
	return slices.Compare([]uint64{first.Major(), first.Minor()}, []uint64{second.Major(), second.Minor()})
}
