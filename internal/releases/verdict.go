package releases

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// Summary is what a record amounts to.
type Summary struct {
	Verdict v1alpha1.ReleaseVerdict `json:"verdict"`
	// Proven, Pending and Broken count clusters.
	Proven  int `json:"proven"`
	Pending int `json:"pending"`
	Broken  int `json:"broken"`
	// BrokenProjects and ProvenProjects are what the verdict rests on, so that no tenant decides for all.
	BrokenProjects int `json:"brokenProjects"`
	ProvenProjects int `json:"provenProjects"`
}

// Summarize depends on nothing but its arguments, so every replica gives the same answer.
func Summarize(record v1alpha1.ReleaseRecord, settings v1alpha1.Releases) Summary {
	s := Summary{Proven: int(record.Archive.Proven)}
	proven, broken, uncleared, blamed := sets.New(record.Archive.Projects...), sets.New[string](), sets.New[string](), sets.New[string]()
	for _, r := range record.Rollouts {
		switch r.Outcome {
		case v1alpha1.OutcomePending:
			s.Pending++
		case v1alpha1.OutcomeProven:
			s.Proven++
			proven.Insert(r.Project)
		case v1alpha1.OutcomeBroken:
			s.Broken++
			broken.Insert(r.Project)
			if isCleared(record, r) {
				continue
			}
			if uncleared.Insert(r.Project); !r.InOutage {
				blamed.Insert(r.Project)
			}
		case v1alpha1.OutcomeNone:
		}
	}
	s.BrokenProjects, s.ProvenProjects = broken.Len(), proven.Len()

	enough := func(projects sets.Set[string]) bool {
		return projects.Len() >= max(int(settings.MinBroken), proven.Len())
	}
	switch {
	case enough(blamed):
		s.Verdict = v1alpha1.ReleaseBad
	case enough(uncleared):
		s.Verdict = v1alpha1.ReleaseSuspect
	case enough(broken):
		s.Verdict = v1alpha1.ReleaseCleared
	case s.Proven > 0:
		s.Verdict = v1alpha1.ReleaseProven
	default:
		s.Verdict = v1alpha1.ReleaseUnproven
	}
	return s
}

func isCleared(record v1alpha1.ReleaseRecord, r v1alpha1.ReleaseRollout) bool {
	return record.Cleared != nil && r.Outcome == v1alpha1.OutcomeBroken && !r.BrokenAt.After(record.Cleared.At.Time)
}

// MayRepair reports whether the release could replace one on which the object is unhealthy.
func MayRepair(records []v1alpha1.ReleaseRecord, id v1alpha1.ReleaseID, object string) bool {
	return slices.ContainsFunc(records, func(record v1alpha1.ReleaseRecord) bool {
		return peersOf(record.ReleaseID) == peersOf(id) && record.Workload == id.Workload && slices.ContainsFunc(record.Rollouts, func(r v1alpha1.ReleaseRollout) bool {
			return r.Object == object && !r.Left && r.State == string(health.Unhealthy)
		})
	})
}
