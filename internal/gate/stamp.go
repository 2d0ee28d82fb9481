package gate

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// StampManagedResource returns the record of the rollout that an update starts, or nil if it starts none. A creation
// does not count, or every workload would pass as a suspect for ever.
func (g *Gate) StampManagedResource(ctx context.Context, old, mr *resourcesv1alpha1.ManagedResource) *v1alpha1.Rollout {
	if old == nil || !g.startsRollout(old, mr) {
		return nil
	}
	// The verdict may take this copy over, and change it.
	u := g.readPayloadUpdate(ctx, old, new(*mr), true)
	if !u.before.complete() || !u.after.complete() {
		return g.BlindStamp()
	}
	if len(u.changes) == 0 && !u.relabels() {
		return nil
	}

	stop := g.Memory.tryEarly(ctx, u)
	brought, replaced := u.releases()
	stamp := g.stamp(old, u.illSince(ctx), u.healthBefore(ctx), brought, replaced, u.touchedWorkloads())
	// What could not be read is worth another try.
	if u.objects.failed() || u.kinds.failed() || ctx.Err() != nil || !g.Memory.handOver(u, stop) {
		stop()
	}
	return stamp
}

func (u *payloadUpdate) healthBefore(ctx context.Context) health.State {
	if health.ApplyIsFailing(u.old) {
		return health.Unhealthy
	}
	state := health.Healthy
	if u.old.Status.ObservedGeneration < u.old.Generation {
		state = health.Progressing // The workloads do not show the last rollout yet.
	}
	for _, w := range u.workloads(ctx) {
		if w.State != health.Suspended {
			state = health.Worse(state, w.State)
		}
	}
	for _, result := range u.checkResults(ctx) {
		state = health.Worse(state, result.State())
	}
	return state
}

// StampShoot returns the record of the rollout that an update starts, or nil if it starts none.
func (g *Gate) StampShoot(_ context.Context, old, shoot *gardencorev1beta1.Shoot) *v1alpha1.Rollout {
	if !g.mayRollShoot(old, shoot) {
		return nil
	}
	brought, replaced := shootReleases(old, shoot)
	var rolled []string
	for _, pool := range poolUpdates(old, shoot) {
		if _, rolls := pool.replacesNodes(); rolls {
			rolled = append(rolled, pool.name)
		}
	}
	if len(brought)+len(rolled) == 0 {
		return nil
	}
	return g.stamp(old, firstFalse(old.Status.Conditions), health.Shoot(old).State, brought, replaced, rolled)
}

// BlindStamp records a rollout whose content is not known. Any update may then be its revert.
func (g *Gate) BlindStamp() *v1alpha1.Rollout {
	return &v1alpha1.Rollout{At: metav1.NewTime(g.Now), Before: string(health.Unknown), Rolled: []string{v1alpha1.RolledUnknown}}
}

func (g *Gate) stamp(old metav1.Object, illSince time.Time, before health.State, brought, replaced []v1alpha1.Release, rolled []string) *v1alpha1.Rollout {
	// This keeps the stamp far below the 256 KiB that all annotations share.
	const most = 64
	if before != health.Healthy {
		rolled = append(rolled, lastRollout(old, illSince).Rolled...)
	}
	slices.Sort(rolled)
	if rolled = slices.Compact(rolled); len(rolled) > most || slices.Contains(rolled, v1alpha1.RolledUnknown) {
		rolled = []string{v1alpha1.RolledUnknown}
	}
	left := waysBack(stampOn(old), before == health.Healthy, brought, replaced)
	return &v1alpha1.Rollout{
		At: metav1.NewTime(g.Now), Before: string(before), Generation: old.GetGeneration(),
		Brought: brought[:min(len(brought), most)], Left: left[:min(len(left), most)], Rolled: rolled,
	}
}

// suspectFor is how long after a rollout a fault may still be its doing. Without such a bound, the workload that every
// release changes would pass as a repair for ever.
const suspectFor = 24 * time.Hour

// stampOn reads an object's stamp. It is empty if it is missing or garbled.
func stampOn(obj metav1.Object) v1alpha1.Rollout {
	var rollout v1alpha1.Rollout
	if encoded := obj.GetAnnotations()[v1alpha1.AnnotationRollout]; encoded == "" || json.Unmarshal([]byte(encoded), &rollout) != nil {
		return v1alpha1.Rollout{}
	}
	return rollout
}

// lastRollout returns the stored object's stamp, unless the object stayed healthy for long after it.
func lastRollout(old metav1.Object, illSince time.Time) v1alpha1.Rollout {
	rollout := stampOn(old)
	if !rollout.At.IsZero() && illSince.After(rollout.At.Add(suspectFor)) {
		return v1alpha1.Rollout{}
	}
	return rollout
}

// wasRolled reports whether a workload or pool was rolled since the object was last healthy.
func wasRolled(last v1alpha1.Rollout, name string) bool {
	return slices.Contains(last.Rolled, name) || slices.Contains(last.Rolled, v1alpha1.RolledUnknown)
}
