package releases_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

func TestAReportNamesNoProjectAndNoCluster(t *testing.T) {
	report := withTwoAndOneBroken(t).report(0)
	encoded, err := json.Marshal(report)
	if text := string(encoded); err != nil || len(report.Releases[0].Rollouts) != 2 || strings.Contains(text, "garden-") || strings.Contains(text, "shoot-") {
		t.Errorf("got %v and %s", err, encoded)
	}
}

func TestAReportThatNoSeedWouldWriteIsRefused(t *testing.T) {
	type report = releasesv1alpha1.SeedReportSpec
	sound := withTwoAndOneBroken(t).report(0)
	later := metav1.NewTime(sound.RenewTime.Add(2 * time.Hour))
	for _, c := range []struct {
		want string
		edit func(*report)
	}{
		{"201 releases", func(r *report) { r.Releases = slices.Repeat(r.Releases, 201) }},
		{"1002 rollouts", func(r *report) { r.Releases[0].Rollouts = slices.Repeat(r.Releases[0].Rollouts, 501) }},
		{"600 KiB", func(r *report) { r.Releases[0].Fields = strings.Repeat("x", 600<<10) }},
		{"releases[1] is listed twice", func(r *report) { r.Releases = slices.Repeat(r.Releases, 2) }},
		{"neither an image", func(r *report) { r.Releases[0].ReleaseID = v1alpha1.ReleaseID{Provider: "aws", Image: "linux:2"} }},
		{"too long", func(r *report) { r.Releases[0].Image = strings.Repeat("x", 3000) }},
		{"unknown verdict", func(r *report) { r.Releases[0].Verdict = "Awful" }},
		{"count that is out of range", func(r *report) { r.Releases[0].Counts.Proven = -1 }},
		{"projects in trying", func(r *report) { r.Releases[0].Trying.Projects[0] = "garden-a" }},
		{"releases[0] is dated after", func(r *report) { r.Releases[0].LastRollout = later }},
		{"rollouts[1] has an object or project", func(r *report) { r.Releases[0].Rollouts[1].Project = "" }},
		{"unknown outcome", func(r *report) { r.Releases[0].Rollouts[0].Outcome = "Lost" }},
		{"without a date", func(r *report) {
			r.Releases[0].Rollouts[0].FailedAt, r.Releases[0].Rollouts[0].BrokenAt = metav1.Time{}, metav1.Time{}
		}},
		{"without a date", func(r *report) { r.Releases[0].Rollouts[0].FailedAt.Time = time.Time{}.Add(-time.Hour) }},
		{"baseline", func(r *report) { r.Releases[0].Rollouts[0].Baseline = 1001 }},
		{"rollouts[0] is dated after", func(r *report) { r.Releases[0].Rollouts[0].FailedAt = later }},
	} {
		edited := sound.DeepCopy()
		c.edit(edited)
		err := releases.CheckReport(edited)
		if oversized := c.want[0] <= '9'; err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, releases.ErrOversized) != oversized {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestAnOddRecordIsLeftOutOfAReport(t *testing.T) {
	l := withTwoAndOneBroken(t)
	l.seeds[0].roll(5, 6, healthy, strings.Repeat("x", 3000))
	if report := l.report(0); len(report.Releases) != 1 || report.Omitted != 1 {
		t.Errorf("it has %d releases, and omits %d", len(report.Releases), report.Omitted)
	}
}
