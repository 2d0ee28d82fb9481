package releases

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
)

// ErrOversized is the cause of a report that is past one of its bounds.
var ErrOversized = errors.New("the report is too large")

const (
	// mostCounted is more clusters than any seed has, and keeps the sums over all seeds from overflowing.
	mostCounted = 100_000
	// longestName is more than any name, image or list of fields in a stamp. It keeps a Release small enough to store.
	longestName = 2048
)

var (
	hashed   = regexp.MustCompile(`^[0-9a-f]{10}$`)
	verdicts = []v1alpha1.ReleaseVerdict{
		v1alpha1.ReleaseUnproven, v1alpha1.ReleaseProven, v1alpha1.ReleaseFailing, v1alpha1.ReleaseBad, v1alpha1.ReleaseSuspect, v1alpha1.ReleaseCleared,
	}
	outcomes = []v1alpha1.RolloutOutcome{v1alpha1.OutcomePending, v1alpha1.OutcomeProven, v1alpha1.OutcomeBroken}
)

// CheckReport returns the first thing in a report that no seed would write. Only one without an error may be merged.
func CheckReport(report *releasesv1alpha1.SeedReportSpec) error {
	rollouts := 0
	for i := range report.Releases {
		rollouts += len(report.Releases[i].Rollouts)
	}
	// The pre-flight results have bounds of their own.
	if size := sizeOf(&releasesv1alpha1.SeedReportSpec{RenewTime: report.RenewTime, Releases: report.Releases, Omitted: report.Omitted}); len(report.Releases) > mostReportedReleases || rollouts > mostReportedRollouts || size > mostReportBytes {
		return fmt.Errorf("%w: it has %d releases, %d rollouts and %d KiB, and may have %d, %d and %d", ErrOversized,
			len(report.Releases), rollouts, size>>10, mostReportedReleases, mostReportedRollouts, mostReportBytes>>10)
	}
	seen := sets.New[v1alpha1.ReleaseID]()
	for i := range report.Releases {
		release := &report.Releases[i]
		if seen.Has(release.ReleaseID) {
			return fmt.Errorf("releases[%d] is listed twice", i)
		}
		seen.Insert(release.ReleaseID)
		if defect := defectOf(release, report.RenewTime.Time); defect != "" {
			return fmt.Errorf("releases[%d] %s", i, defect)
		}
	}
	return nil
}

func defectOf(r *releasesv1alpha1.ReportedRelease, written time.Time) string {
	// A stamp comes from the clock of another replica.
	latest := written.Add(recordWithin)
	for i := range r.Rollouts {
		if defect := defectOfRollout(&r.Rollouts[i], latest); defect != "" {
			return fmt.Sprintf("in rollouts[%d] %s", i, defect)
		}
	}
	c, trying := r.Counts, cmp.Or(r.Trying, &v1alpha1.Trying{})
	switch {
	// The versions of Shoots are the garden's to judge.
	case r.ManagedResource == "" || r.Workload == "" || (r.Image == "") == (r.Configuration == "") || r.Provider != "" || r.Kubernetes != "":
		return "is neither an image nor a configuration of a ManagedResource's workload"
	case max(len(r.ManagedResource), len(r.Workload), len(r.Image), len(r.Configuration), len(r.Fields)) > longestName:
		return "has a name that is too long"
	case !slices.Contains(verdicts, r.Verdict):
		return "has an unknown verdict"
	case !areWithin(mostCounted, c.Proven, c.Pending, c.Broken, c.Crashing, c.ProvenProjects, c.BrokenProjects, trying.Clusters):
		return "has a count that is out of range"
	case len(trying.Projects) > mostTrying || slices.ContainsFunc(trying.Projects, func(project string) bool { return !hashed.MatchString(project) }):
		return "has too many projects in trying, or one that is no hash"
	case r.LastRollout.After(latest):
		return "is dated after the report"
	default:
		return ""
	}
}

func defectOfRollout(r *releasesv1alpha1.ReportedRollout, latest time.Time) string {
	switch {
	case !hashed.MatchString(r.Object) || !hashed.MatchString(r.Project):
		return "has an object or project that is no hash"
	case !slices.Contains(outcomes, r.Outcome):
		return "has an unknown outcome"
	case (r.Outcome == v1alpha1.OutcomeBroken || r.Crashing) && failedAt(new(rolloutOf("", *r))).Unix() <= 0:
		return "has a failure without a date"
	case !areWithin(1000, r.Baseline, r.PresentBaseline):
		return "has a baseline that is out of range"
	case max(len(r.Provider), len(r.Kubernetes), len(r.Architecture)) > longestName:
		return "has a name that is too long"
	case r.At.After(latest) || r.FailedAt.After(latest) || r.BrokenAt.After(latest):
		return "is dated after the report"
	default:
		return ""
	}
}

func areWithin(most int32, values ...int32) bool {
	return slices.Min(values) >= 0 && slices.Max(values) <= most
}
