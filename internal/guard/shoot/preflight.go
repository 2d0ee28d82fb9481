package shoot

import (
	"cmp"
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/status"
)

// inspection is what a Shoot's seed has last found inside it.
type inspection struct {
	preflight.Result
	// expected is set if the checks are switched on for the Shoot.
	expected bool
	// until is when the result goes stale, or zero.
	until time.Time
	// err is why the seed's report could not be read.
	err error
}

// seedOf names the only seed whose word on the Shoot counts.
func seedOf(shoot *gardencorev1beta1.Shoot) string {
	return ptr.Deref(cmp.Or(shoot.Status.SeedName, shoot.Spec.SeedName), "")
}

func inspectionOf(ctx context.Context, env *guard.Env, shoot *gardencorev1beta1.Shoot) inspection {
	found, seed := inspection{expected: env.Policy.Preflight.Enabled}, seedOf(shoot)
	if seed == "" {
		found.Unknown = "it has no seed"
		return found
	}
	switch results, err := env.Cluster.Preflight(ctx, seed); {
	case err != nil:
		found.err, found.expected = err, found.expected || status.Has(shoot.Status.Constraints, v1alpha1.ConstraintUpgradeReady)
	case results == nil:
		found.Unknown = "its seed reports no pre-flight results"
	default:
		found.expected = true
		found.Result, found.until = results.Of(client.ObjectKeyFromObject(shoot), env.Now)
	}
	return found
}

// bySeed indexes the cached Shoots.
const bySeed = "seed"

var indexes = map[string]client.IndexerFunc{bySeed: func(obj client.Object) []string { return []string{seedOf(fromObject(obj))} }}

func onSeed(ctx context.Context, cache client.Reader, seed string) ([]client.ObjectKey, error) {
	return guard.ListKeys(ctx, cache, &gardencorev1beta1.ShootList{}, client.MatchingFields{bySeed: seed})
}
