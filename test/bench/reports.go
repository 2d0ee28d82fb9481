package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/test/fixture"
)

// preflightPeriod is the policy's default.
const preflightPeriod = 10 * time.Minute

// resultFor is what a seed would report of a Shoot of fullShoot's.
func resultFor(shoot types.NamespacedName, atRisk bool) preflight.Result {
	result := preflight.Result{Shoot: preflight.HashOf(shoot), To: int32(inventory.MinorOf(fixture.NextMinor)), Placements: []releasesv1alpha1.Placement{
		{Workload: "Deployment/shop/frontend"},
		{Workload: "StatefulSet/shop/db", Selectors: []string{"worker.gardener.cloud/pool=pool-1"}},
		{Workload: "Deployment/batch/runner", Selectors: []string{"kubernetes.io/os=linux"}, Tolerations: []corev1.Toleration{{Key: "batch", Operator: corev1.TolerationOpExists}}},
	}}
	if atRisk {
		since := metav1.NewTime(time.Now().Add(-time.Hour))
		result.Dates = []releasesv1alpha1.RuleDates{{Rule: v1alpha1.RuleDrainBlocked, Since: since}}
		result.Risks = []releasesv1alpha1.UpgradeRisk{{
			Rule: v1alpha1.RuleDrainBlocked, Object: "PodDisruptionBudget/shop/" + shoot.Name, Field: "spec.minAvailable", Pools: []string{"pool-1"}, Since: since,
			Message: fmt.Sprintf(`PodDisruptionBudget "shop/%s" allows no eviction of the pods of StatefulSet "shop/db", so a drain would hang: `+
				`spec.minAvailable asks for 1 of 1. Allow at least one to be unavailable, or add a replica.`, shoot.Name),
		}, {
			Rule: v1alpha1.RuleDowntimeExpected, Object: "StatefulSet/shop/cache", Field: "spec.template.spec.volumes", Pools: []string{"pool-0"}, Unproven: true,
			Message: `StatefulSet "shop/cache" has no claims and keeps its data in an emptyDir, which is lost when its node is replaced. Give it a volume claim.`,
		}}
	}
	return result
}

const reportedReleases = 50

// provenReleases are what an upgrade of Gardener leaves in a seed's report: the same new images on every seed, with
// as many rollouts as a report has room for.
func provenReleases(seed string, clusters int) (releases []releasesv1alpha1.ReportedRelease) {
	const mostRollouts = 20
	hash := func(of ...any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, of...)))[:10] }
	at := metav1.NewTime(time.Now().Add(-2 * time.Hour))
	for i := range reportedReleases {
		release := releasesv1alpha1.ReportedRelease{
			ReleaseID: v1alpha1.ReleaseID{
				ManagedResource: fmt.Sprint("component-", i), Workload: fmt.Sprint("Deployment/component-", i),
				Image: fmt.Sprintf("registry.example/gardener-project/releases/component-%d:v1.155.2", i),
			},
			Verdict: v1alpha1.ReleaseProven, Counts: v1alpha1.ReleaseCounts{Proven: int32(clusters), ProvenProjects: int32(clusters)},
			LastRollout: at, Sampled: clusters > mostRollouts,
		}
		for j := range min(clusters, mostRollouts) {
			release.Rollouts = append(release.Rollouts, releasesv1alpha1.ReportedRollout{
				Object: hash(seed, i, j), Project: hash(seed, j), Segment: v1alpha1.Segment{Provider: "demo", Kubernetes: "1.34", Architecture: "amd64"},
				At: at, Generation: 2, Outcome: v1alpha1.OutcomeProven, State: "healthy", Final: true,
			})
		}
		releases = append(releases, release)
	}
	return releases
}

func reportOf(seed string, results []preflight.Result) *releasesv1alpha1.SeedReport {
	return &releasesv1alpha1.SeedReport{
		ObjectMeta: metav1.ObjectMeta{Namespace: releasesv1alpha1.SeedNamespacePrefix + seed, Name: releasesv1alpha1.SeedReportName},
		Spec: releasesv1alpha1.SeedReportSpec{
			RenewTime: metav1.Now(), Releases: provenReleases(seed, len(results)), Preflight: preflight.NewReport(results, preflightPeriod),
		},
	}
}

// keepReports writes them, and renews each as often as its seed would, one after the other. stop returns what has failed.
func keepReports(ctx context.Context, s *cluster, reports ...*releasesv1alpha1.SeedReport) (stop func() error, _ error) {
	for _, report := range reports {
		if err := errors.Join(s.EnsureNamespace(ctx, report.Namespace), s.Client.Create(ctx, report)); err != nil {
			return nil, err
		}
	}
	ticker := time.NewTicker(preflight.RenewEvery(reports[0].Spec.Preflight) / time.Duration(len(reports)))
	stopped, ended := make(chan struct{}), make(chan error)
	go func() {
		defer ticker.Stop()
		var err error
		for turn := 0; ; turn++ {
			select {
			case <-stopped:
				ended <- err
				return
			case now := <-ticker.C:
				renewal := patch(fmt.Sprintf(`{"spec":{"renewTime":%q}}`, now.UTC().Format(time.RFC3339)))
				err = errors.Join(err, s.Client.Patch(ctx, reports[turn%len(reports)], renewal))
			}
		}
	}()
	return func() error {
		close(stopped)
		return <-ended
	}, nil
}
