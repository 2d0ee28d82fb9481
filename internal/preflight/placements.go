package preflight

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

// Placements returns what the pods that a drain would move ask of a node, each demand once.
func (u *Upgrade) Placements() (placements []releasesv1alpha1.Placement) {
	seen := map[*inventory.Placement]bool{}
	for _, pod := range u.Pods {
		p := pod.Placement
		if seen[p] || !pod.IsEvicted() || isBare(pod.Workload) || pod.Workload.OfGardener || p.Pinned != "" {
			continue
		}
		seen[p] = true
		placement := releasesv1alpha1.Placement{Workload: pod.Workload.Key(), Tolerations: p.Tolerations}
		if !slices.ContainsFunc(p.Terms, func(term labels.Requirements) bool { return len(term) == 0 }) {
			for _, term := range p.Terms {
				placement.Selectors = append(placement.Selectors, labels.NewSelector().Add(term...).String())
			}
		}
		placements = append(placements, placement)
	}
	return placements
}

// Displaced returns a risk for each placement that a pool takes before an update, and none after it. It goes by the
// two specs alone, and so takes any label that neither mentions for one that every node may have.
func Displaced(placements []releasesv1alpha1.Placement, before, after Pools) (risks []Risk) {
	if !before.Differ(after) {
		return nil
	}
	both := slices.Concat(before, after)
	sitesOf := func(pools Pools) (sites []site) {
		for _, pool := range pools {
			sites = append(sites, site{labels: pool.labels, taints: pool.taints, open: func(key string) bool { return !both.defines(key) }})
		}
		return sites
	}
	for _, reported := range placements {
		p := parsePlacement(reported)
		if why := misfit(p, sitesOf(after)); why != "" && misfit(p, sitesOf(before)) == "" {
			kind, name, _ := strings.Cut(reported.Workload, "/")
			risks = append(risks, Risk{
				Rule: podsUnplaceable.id, Object: reported.Workload, Field: "spec.provider.workers",
				Message: fmt.Sprintf("with these worker pools, the pods of %s %s.", inventory.Ref{Kind: kind, Name: name}, why),
			})
		}
	}
	return risks
}

// parsePlacement takes a selector that does not parse for one that any node meets.
func parsePlacement(reported releasesv1alpha1.Placement) *inventory.Placement {
	p := &inventory.Placement{Tolerations: reported.Tolerations}
	for _, selector := range reported.Selectors {
		term, _ := labels.ParseToRequirements(selector)
		p.Terms = append(p.Terms, term)
	}
	return p
}
