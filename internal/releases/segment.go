package releases

import (
	"cmp"
	"slices"
	"strings"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/text"
)

// traitsOf returns the segments that a cluster is in, each with one field.
func traitsOf(cluster v1alpha1.Segment) []v1alpha1.Segment {
	traits := []v1alpha1.Segment{{Provider: cluster.Provider}, {Kubernetes: cluster.Kubernetes}}
	for architecture := range strings.SplitSeq(cluster.Architecture, ",") {
		traits = append(traits, v1alpha1.Segment{Architecture: architecture})
	}
	return slices.DeleteFunc(traits, func(s v1alpha1.Segment) bool { return s == v1alpha1.Segment{} })
}

// isIn reports whether a cluster is in one of the segments. No segments stand for all clusters.
func isIn(segments []v1alpha1.Segment, cluster v1alpha1.Segment) bool {
	return len(segments) == 0 || slices.ContainsFunc(segments, func(s v1alpha1.Segment) bool {
		if s.Architecture != "" {
			return slices.Contains(strings.Split(cluster.Architecture, ","), s.Architecture)
		}
		return s.Provider != "" && s.Provider == cluster.Provider || s.Kubernetes != "" && s.Kubernetes == cluster.Kubernetes
	})
}

// DescribeSegments lists them, as in "the provider aws and Kubernetes 1.34".
func DescribeSegments(segments []v1alpha1.Segment) string {
	var names []string
	for _, s := range segments {
		switch {
		case s.Provider != "":
			names = append(names, "the provider "+text.Word(s.Provider))
		case s.Kubernetes != "":
			names = append(names, "Kubernetes "+text.Word(s.Kubernetes))
		default:
			names = append(names, "the architecture "+text.Word(s.Architecture))
		}
	}
	return text.List(names)
}

// charge is what the trials prove against a release.
type charge struct {
	holds bool
	// in is empty if it holds everywhere.
	in []v1alpha1.Segment
}

// chargeOf takes out the segments that fail, the clearest first, until the other clusters are shown to be sound. If they
// never are, the charge holds everywhere: the first clusters to fail always have some trait in common.
func chargeOf(trials []trial, minBroken int) charge {
	var in []v1alpha1.Segment
	everywhere := tallyOf(trials).accuses(minBroken)
	for rest := trials; ; {
		worst, failures, others := worstSegment(rest, minBroken)
		if worst == (v1alpha1.Segment{}) {
			break
		}
		if in, rest = append(in, worst), others; tallyOf(rest).acquits(failures.rate(), minBroken) {
			everywhere = false
			break
		}
	}
	if everywhere {
		return charge{holds: true}
	}
	slices.SortFunc(in, compareSegments)
	return charge{len(in) > 0, in}
}

func compareSegments(a, b v1alpha1.Segment) int {
	return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Kubernetes, b.Kubernetes), cmp.Compare(a.Architecture, b.Architecture))
}

// worstSegment returns the segment whose failures accuse the release most clearly, if any, and the trials outside it.
func worstSegment(trials []trial, minBroken int) (worst v1alpha1.Segment, failures tally, others []trial) {
	failed := map[v1alpha1.Segment]int{}
	for _, t := range trials {
		if !t.failed {
			continue
		}
		for _, trait := range traitsOf(t.Segment) {
			if failed[trait]++; failed[trait] != minBroken {
				continue
			}
			in, out := split(trials, func(t trial) bool { return isIn([]v1alpha1.Segment{trait}, t.Segment) })
			if sum := tallyOf(in); sum.accuses(minBroken) && (failures.failed == 0 || sum.surprise() > failures.surprise()) {
				worst, failures, others = trait, sum, out
			}
		}
	}
	return worst, failures, others
}
