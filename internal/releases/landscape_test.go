package releases_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

// landscape is a garden and its seeds, each with a ledger of its own.
type landscape struct {
	*testing.T
	garden *fleet
	seeds  []*fleet
	// silent seeds have no report that counts, and hear nothing.
	silent map[int]bool
}

// newLandscape gives every cluster a project of its own, unless an edit says otherwise.
func newLandscape(t *testing.T, seeds, size int, edits ...func(seed, i int, m *releases.Member)) *landscape {
	t.Helper()
	l := &landscape{T: t, garden: newFleet(t, 0), silent: map[int]bool{}}
	for seed := range seeds {
		l.seeds = append(l.seeds, newFleet(t, size, func(i int, m *releases.Member) {
			m.Project = fmt.Sprintf("garden-%d-%d", seed, i)
			for _, edit := range edits {
				edit(seed, i, m)
			}
		}))
	}
	return l
}

func seedName(i int) string { return fmt.Sprint("seed-", i) }

// report returns a seed's as the garden would read it.
func (l *landscape) report(i int) *releasesv1alpha1.SeedReportSpec {
	l.Helper()
	seed, decoded := l.seeds[i], &releasesv1alpha1.SeedReportSpec{}
	report := seed.Report(seedName(i), &seed.spec, seed.now)
	report.RenewTime = metav1.NewTime(seed.now)
	if encoded, err := json.Marshal(report); err != nil || json.Unmarshal(encoded, decoded) != nil {
		l.Fatalf("a report does not survive JSON: %v", err)
	}
	if err := releases.CheckReport(decoded); err != nil {
		l.Fatalf("the garden refuses a seed's report: %v", err)
	}
	return decoded
}

// pass lets that time go by, and then the seeds report, the garden merge, and the seeds follow.
func (l *landscape) pass(d time.Duration) {
	l.Helper()
	reports := releases.Reports{}
	for i, seed := range l.seeds {
		if seed.pass(d); !l.silent[i] {
			reports[seedName(i)] = l.report(i)
		}
	}
	l.garden.Merge(reports, &l.garden.spec, l.garden.now.Add(d))
	l.garden.pass(d)
	for i, seed := range l.seeds {
		var verdicts []v1alpha1.ReleaseRecord
		for id, r := range l.garden.stored {
			verdicts = append(verdicts, v1alpha1.ReleaseRecord{ReleaseID: id, Shared: releases.CopyFor(seedName(i), *r.Shared), Cleared: r.Cleared})
		}
		if !l.silent[i] {
			seed.Follow(verdicts, seed.now)
			seed.pass(0)
		}
	}
}

func (l *landscape) outlast() {
	l.Helper()
	l.pass(grace)
	l.pass(releases.LookEvery(&l.garden.spec))
}

// expect checks the verdict in force in the garden and on every seed.
func (l *landscape) expect(name, want string) {
	l.Helper()
	for _, f := range append(l.seeds, l.garden) {
		f.expect(name, want)
	}
}

// clear acts as the command line does.
func (l *fleet) clear(name string) {
	l.Clear(idOf(name), releases.ClearanceOf(l.record(name), "it was the registry", l.now))
}

// withTwoAndOneBroken has the release "a", which is Bad although no seed would say so alone.
func withTwoAndOneBroken(t *testing.T) *landscape {
	t.Helper()
	l := newLandscape(t, 3, 23)
	l.seeds[0].roll(0, 2, unhealthy, "a")
	l.outlast()
	l.expect("a", "Unproven 0/0/2")
	l.seeds[1].roll(0, 1, unhealthy, "a")
	l.outlast()
	l.expect("a", "Bad 0/0/3")
	return l
}
