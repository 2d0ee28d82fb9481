package preflight

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
)

func resultsOfOneShoot(edit func(*releasesv1alpha1.PreflightReport)) *Results {
	report := NewReport([]Result{resultWithRisks(0, 1, "a")}, 10*time.Minute)
	edit(report)
	return ResultsIn(&releasesv1alpha1.SeedReportSpec{RenewTime: metav1.NewTime(reportedAt), Preflight: report})
}

func TestWhatTheGardenMakesOfASeedsResults(t *testing.T) {
	type report = releasesv1alpha1.PreflightReport
	asItIs, all := func(*report) {}, len(InsideRules())
	for name, c := range map[string]struct {
		edit       func(*report)
		age, lasts time.Duration
		risks      int
		unknown    string
	}{
		"a fresh one":            {edit: asItIs, age: 14 * time.Minute, lasts: 15 * time.Minute, risks: all},
		"three renewals missed":  {edit: asItIs, age: 15 * time.Minute, unknown: "stale, and dated 2026-03-01T12:00:00Z"},
		"a short period":         {edit: func(r *report) { r.PeriodSeconds = 5 }, lasts: 15 * time.Second, risks: all},
		"a clock that is ahead":  {edit: asItIs, age: -time.Hour, unknown: "stale"},
		"a newer seed's rule":    {edit: func(r *report) { r.Shoots[0].Risks[0].Rule = "new" }, lasts: 15 * time.Minute, risks: all - 1},
		"Gardener's constraints": {edit: func(r *report) { r.Shoots[0].Risks[0].Rule = "gardener-constraint" }, lasts: 15 * time.Minute, risks: all - 1},
		"an unknown one":         {edit: func(r *report) { r.Shoots[0].Unknown = "it is hibernated" }, unknown: "it is hibernated"},
		"a missing one":          {edit: func(r *report) { r.Shoots = nil }, unknown: "not checked it yet"},
		"an omitted one":         {edit: func(r *report) { r.Shoots, r.Omitted = nil, 1 }, unknown: "no room"},
		"no period":              {edit: func(r *report) { r.PeriodSeconds = 0 }, unknown: "garbled: it has no period"},
		"a shoot twice":          {edit: func(r *report) { r.Shoots = slices.Repeat(r.Shoots, 2) }, unknown: "garbled: shoots[1] is out of order"},
		"two lines":              {edit: func(r *report) { r.Shoots[0].Risks[0].Message = "a\nb" }, unknown: "not one line"},
		"an odd workload":        {edit: func(r *report) { r.Shoots[0].Placements = []releasesv1alpha1.Placement{{Workload: "\x1b"}} }, unknown: "not one line"},
		"an oversized one":       {edit: func(r *report) { r.Shoots[0].Risks[0].Message = strings.Repeat("x", 600<<10) }, unknown: "it has 600 KiB"},
	} {
		got, until := resultsOfOneShoot(c.edit).Of(reportedShoot(0), reportedAt.Add(c.age))
		if len(got.Risks) != c.risks || (got.Unknown == "") != (c.unknown == "") || !strings.Contains(got.Unknown, c.unknown) {
			t.Errorf("%s: got %d risks, and Unknown %q", name, len(got.Risks), got.Unknown)
		}
		if until.IsZero() != (c.lasts == 0) || c.lasts > 0 && !until.Equal(reportedAt.Add(c.lasts)) {
			t.Errorf("%s: it lasts until %s", name, until)
		}
	}
}

func TestWhenTwoReadingsOfAReportSayTheSame(t *testing.T) {
	first, renewed := resultsOfOneShoot(func(*releasesv1alpha1.PreflightReport) {}), resultsOfOneShoot(func(*releasesv1alpha1.PreflightReport) {})
	renewed.renewed = reportedAt.Add(5 * time.Minute)
	for name, c := range map[string]struct {
		older, newer *Results
		age          time.Duration
		same         bool
	}{
		"a renewal":        {first, renewed, 5 * time.Minute, true},
		"a late renewal":   {first, renewed, 16 * time.Minute, false},
		"a fix":            {first, resultsOfOneShoot(func(r *releasesv1alpha1.PreflightReport) { r.Shoots[0].Risks = nil }), 0, false},
		"checks that end":  {first, ResultsIn(&releasesv1alpha1.SeedReportSpec{}), 0, false},
		"checks that stay": {nil, nil, 0, true},
	} {
		if got := c.older.SaySame(c.newer, reportedAt.Add(c.age)); got != c.same {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
