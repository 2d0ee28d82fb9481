package lookup

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
)

// Preflights answers for the SeedReports, which are too large to be read for each Shoot.
type Preflights interface {
	Of(ctx context.Context, seed string) (*preflight.Results, error)
}

// ReportKey names a seed's report in the garden.
func ReportKey(seed string) client.ObjectKey {
	return client.ObjectKey{Namespace: releasesv1alpha1.SeedNamespacePrefix + seed, Name: releasesv1alpha1.SeedReportName}
}

// Preflight implements guard.Cluster.
func (c Cluster) Preflight(ctx context.Context, seed string) (*preflight.Results, error) {
	if c.Preflights != nil {
		return c.Preflights.Of(ctx, seed)
	}
	key := ReportKey(seed)
	report, err := Get[releasesv1alpha1.SeedReport](ctx, c.Reader, key.Namespace, key.Name)
	if report == nil {
		return nil, err
	}
	return preflight.ResultsIn(&report.Spec), nil
}
