package shoot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// knowsLess reports whether the one who has written the constraints may have read what this one has not: a replica that
// has just started or has run out of time, or a user who may not read the reports.
func (i inspection) knowsLess() bool {
	return errors.Is(i.err, preflight.ErrNotYetRead) || errors.Is(i.err, context.DeadlineExceeded) || errors.Is(i.err, context.Canceled) || apierrors.IsForbidden(i.err)
}

// restsOnResults reports whether a constraint quotes a finding from inside the cluster.
func restsOnResults(c gardencorev1beta1.Condition) bool {
	return slices.ContainsFunc(preflight.InsideRules(), func(id v1alpha1.RuleID) bool { return strings.Contains(c.Message, string(id)+": ") })
}

// outdated says why the result does not cover an upgrade to Kubernetes 1.to, as just after the one before. What it has
// found still counts.
func (i inspection) outdated(to int) string {
	if i.To == 0 || int(i.To) >= to {
		return ""
	}
	return fmt.Sprintf("its seed has only checked the upgrade to Kubernetes 1.%d so far", i.To)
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
