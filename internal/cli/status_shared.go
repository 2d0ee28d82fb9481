package cli

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/preflight"
)

// sharedReads reads once, in one look at a garden, what thousands of its Shoots have in common.
type sharedReads struct {
	guard.Cluster
	profiles parallel.Memo[profileKey, *gardencorev1beta1.CloudProfileSpec]
	labels   parallel.Memo[string, map[string]string]
	reports  parallel.Memo[string, *preflight.Results]
}

type profileKey struct{ namespace, name string }

func (s *sharedReads) CloudProfile(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.CloudProfileSpec, error) {
	ref := lookup.ProfileOf(shoot)
	key := profileKey{name: ref.Name}
	if ref.Kind == v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile {
		key.namespace = shoot.Namespace
	}
	return s.profiles.Get(key, func() (*gardencorev1beta1.CloudProfileSpec, error) { return s.Cluster.CloudProfile(ctx, shoot) })
}

func (s *sharedReads) NamespaceLabels(ctx context.Context, namespace string) (map[string]string, error) {
	return s.labels.Get(namespace, func() (map[string]string, error) { return s.Cluster.NamespaceLabels(ctx, namespace) })
}

func (s *sharedReads) Preflight(ctx context.Context, seed string) (*preflight.Results, error) {
	return s.reports.Get(seed, func() (*preflight.Results, error) { return s.Cluster.Preflight(ctx, seed) })
}
