package guard

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/internal/parallel"
)

// readAhead is a Cluster that can read early what may soften a finding. If those reads came after the rules, a slow
// target could leave no time for them, and a proven denial would become a warning.
type readAhead struct {
	Cluster
	labels parallel.Memo[string, map[string]string]
	shoots parallel.Memo[string, *gardencorev1beta1.Shoot]
}

// start begins the reads for an object in that namespace. Only a namespace of a seed has a Shoot.
func (c *readAhead) start(ctx context.Context, namespace string, inSeed bool) {
	parallel.Ahead(func() { _, _ = c.NamespaceLabels(ctx, namespace) })
	if inSeed {
		parallel.Ahead(func() { _, _ = c.ShootOf(ctx, namespace) })
	}
}

// NamespaceLabels implements Cluster.
func (c *readAhead) NamespaceLabels(ctx context.Context, namespace string) (map[string]string, error) {
	return c.labels.Get(namespace, func() (map[string]string, error) { return c.Cluster.NamespaceLabels(ctx, namespace) })
}

// ShootOf implements Cluster.
func (c *readAhead) ShootOf(ctx context.Context, namespace string) (*gardencorev1beta1.Shoot, error) {
	return c.shoots.Get(namespace, func() (*gardencorev1beta1.Shoot, error) { return c.Cluster.ShootOf(ctx, namespace) })
}
