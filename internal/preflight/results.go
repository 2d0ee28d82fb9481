package preflight

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/text"
)

// LongestRenewal is how often a seed at rest writes its report, unless its period is shorter.
const LongestRenewal = 5 * time.Minute

// ErrNotYetRead is the answer of a server that has only just started.
var ErrNotYetRead = text.Reason("the seeds' reports have not been read yet")

// RenewEvery returns how often a report with these results must be written so that it does not go stale. It takes nil.
func RenewEvery(report *releasesv1alpha1.PreflightReport) time.Duration {
	if report == nil {
		return LongestRenewal
	}
	return min(LongestRenewal, time.Duration(report.PeriodSeconds)*time.Second)
}

// Results is one seed's part in the pre-flight checks, as the garden reads it.
type Results struct {
	report  *releasesv1alpha1.PreflightReport
	renewed time.Time
	// defect is the first thing in it that no seed would write.
	defect string
}

// ResultsIn returns nil if the seed does not run the checks. It keeps parts of the spec, which must not change.
func ResultsIn(spec *releasesv1alpha1.SeedReportSpec) *Results {
	if spec.Preflight == nil {
		return nil
	}
	r := &Results{report: spec.Preflight, renewed: spec.RenewTime.Time, defect: defectIn(spec.Preflight)}
	if r.defect != "" {
		r.report = &releasesv1alpha1.PreflightReport{}
	}
	return r
}

func defectIn(report *releasesv1alpha1.PreflightReport) string {
	if size := sizeOf(report); size > mostReportBytes {
		return fmt.Sprintf("it has %d KiB, and may have %d", size>>10, mostReportBytes>>10)
	}
	if report.PeriodSeconds <= 0 {
		return "it has no period"
	}
	// A message becomes a warning of the API server, which drops one with a control character.
	isOdd := func(s string) bool { return len(s) > 2*longestMessage || strings.ContainsFunc(s, unicode.IsControl) }
	for i, result := range report.Shoots {
		switch {
		case i > 0 && report.Shoots[i-1].Shoot >= result.Shoot:
			return fmt.Sprintf("shoots[%d] is out of order", i)
		case isOdd(result.Unknown), slices.ContainsFunc(result.Risks, func(r Risk) bool { return isOdd(r.Message) || isOdd(r.Object) || isOdd(r.Field) }),
			slices.ContainsFunc(result.Placements, func(p releasesv1alpha1.Placement) bool { return isOdd(p.Workload) }):
			return fmt.Sprintf("shoots[%d] has a text that is too long, or not one line", i)
		}
	}
	return ""
}

// Of returns a Shoot's result, and when that goes stale. One that is missing or stale has only the reason.
func (r *Results) Of(shoot types.NamespacedName, now time.Time) (_ Result, until time.Time) {
	lasts := StaleAfter * RenewEvery(r.report)
	i, found := slices.BinarySearchFunc(r.report.Shoots, HashOf(shoot), func(result Result, hash string) int { return strings.Compare(result.Shoot, hash) })
	switch {
	case r.defect != "":
		return Result{Unknown: "its seed's report is garbled: " + r.defect}, time.Time{}
	case now.Sub(r.renewed).Abs() >= lasts:
		return Result{Unknown: "its seed's report is stale, and dated " + r.renewed.UTC().Format(time.RFC3339)}, time.Time{}
	case !found && r.report.Omitted > 0:
		return Result{Unknown: "its seed's report has no room for it"}, time.Time{}
	case !found:
		return Result{Unknown: "its seed has not checked it yet"}, time.Time{}
	case r.report.Shoots[i].Unknown != "":
		return Result{Unknown: r.report.Shoots[i].Unknown}, time.Time{}
	}
	result := r.report.Shoots[i]
	// A newer seed may know more rules.
	result.Risks = slices.DeleteFunc(slices.Clone(result.Risks), func(risk Risk) bool {
		return !slices.ContainsFunc(inside, func(known rule) bool { return known.id == risk.Rule })
	})
	return result, r.renewed.Add(lasts)
}

// SaySame reports whether no Shoot has another result now in the newer of two readings. Either may be nil.
func (r *Results) SaySame(newer *Results, now time.Time) bool {
	if r == nil || newer == nil {
		return r == newer
	}
	return r.defect == newer.defect && now.Sub(r.renewed).Abs() < StaleAfter*RenewEvery(r.report) && equality.Semantic.DeepEqual(r.report, newer.report)
}
