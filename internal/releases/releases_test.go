package releases_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/releases"
)

const grace = 5 * time.Minute

var release = v1alpha1.ReleaseID{Provider: "demo", Image: "linux:2"}

type cluster struct {
	releases.Member
	project string
	seen    releases.Observation
}

// landscape is a fleet on a clock of its own.
type landscape struct {
	*testing.T
	now      time.Time
	spec     v1alpha1.PolicySpec
	clusters []*cluster
	records  []v1alpha1.ReleaseRecord
}

func newLandscape(t *testing.T, size int) *landscape {
	t.Helper()
	l := &landscape{T: t, now: time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)}
	l.spec.Default()
	for i := range size {
		c := &cluster{project: fmt.Sprint("garden-", i)}
		c.Object, c.Peers = fmt.Sprint("garden/", i), v1alpha1.ReleaseID{Provider: "demo"}
		c.Project = func(context.Context) (string, error) { return c.project, nil }
		c.Observe = func(context.Context, v1alpha1.ReleaseID, v1alpha1.ReleaseRollout) releases.Observation { return c.seen }
		l.clusters = append(l.clusters, c)
	}
	return l
}

// roll gives the release to the clusters from one index up to another.
func (l *landscape) roll(from, to int, before, after health.State) {
	for _, c := range l.clusters[from:to] {
		c.Stamp, c.Brought = v1alpha1.Rollout{At: metav1.NewTime(l.now), Before: string(before)}, []v1alpha1.ReleaseID{release}
	}
	l.show(from, to, releases.Observation{State: after})
}

func (l *landscape) show(from, to int, seen releases.Observation) {
	for _, c := range l.clusters[from:to] {
		c.seen = seen
	}
	l.pass(0)
}

// pass tallies through JSON, as a new leader would. It returns the size of the records.
func (l *landscape) pass(d time.Duration) int {
	l.now = l.now.Add(d)
	var fleet []releases.Member
	for _, c := range l.clusters {
		fleet = append(fleet, c.Member)
	}
	encoded, err := json.Marshal(releases.Update(l.Context(), l.records, fleet, l.spec, l.now))
	if l.records = nil; err != nil || json.Unmarshal(encoded, &l.records) != nil {
		l.Fatalf("the records do not survive JSON: %v", err)
	}
	return len(encoded)
}

// expect takes the verdict and the numbers of proven, pending and broken clusters.
func (l *landscape) expect(want string) {
	l.Helper()
	s := releases.Summarize(releases.Find(l.records, release), l.spec.Releases)
	if got := fmt.Sprintf("%s %d/%d/%d", s.Verdict, s.Proven, s.Pending, s.Broken); got != want {
		l.Fatalf("want %s, got %s", want, got)
	}
}

func broken(t *testing.T) *landscape {
	t.Helper()
	l := newLandscape(t, 23)
	l.roll(0, 3, health.Healthy, health.Unhealthy)
	l.pass(grace - time.Second)
	l.expect("Unproven 0/3/0")
	l.pass(time.Second)
	l.expect("Bad 0/0/3")
	return l
}

func TestAVerdictOutlastsRollbacksAndLaterOutages(t *testing.T) {
	l := broken(t)
	l.show(0, 3, releases.Observation{Left: true})
	for _, c := range l.clusters {
		c.UnhealthySince = l.now.Add(time.Second)
	}
	l.pass(time.Second)
	l.pass(48 * time.Hour)
	l.expect("Bad 0/0/3")
}

func TestAVerdictEndsWhenAClusterRecoversOnTheRelease(t *testing.T) {
	l := broken(t)
	l.show(0, 1, releases.Observation{State: health.Healthy})
	l.expect("Bad 0/0/3")
	l.pass(grace)
	l.expect("Proven 1/0/2")
}

func TestAClearedReleaseIsHeldOnlyOnNewEvidence(t *testing.T) {
	l := broken(t)
	l.records[0].Cleared = &v1alpha1.Clearance{At: metav1.NewTime(l.now)}
	l.roll(3, 6, health.Healthy, health.Unhealthy)
	l.expect("Cleared 0/3/3")
	l.pass(grace)
	l.expect("Bad 0/0/6")
}

func TestAProvenRolloutIsDecidedOnce(t *testing.T) {
	l := newLandscape(t, 10)
	l.roll(0, 4, health.Healthy, health.Healthy)
	l.pass(grace)
	l.show(0, 4, releases.Observation{State: health.Unhealthy})
	l.pass(grace)
	l.expect("Proven 4/0/0")

	l.roll(4, 7, health.Healthy, health.Unhealthy)
	l.pass(grace)
	l.expect("Proven 4/0/3")
	l.roll(7, 8, health.Healthy, health.Unhealthy)
	l.pass(grace)
	l.expect("Bad 4/0/4")
}

func TestWhatProvesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		before, after health.State
		want          string
	}{
		"ill before":  {health.Unhealthy, health.Unhealthy, "Unproven 0/0/0"},
		"hibernated":  {health.Healthy, health.Suspended, "Unproven 0/0/0"},
		"unreachable": {health.Healthy, "", "Unproven 0/3/0"},
		"slow":        {health.Healthy, health.Progressing, "Unproven 0/3/0"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLandscape(t, 3)
			l.roll(0, 3, c.before, c.after)
			l.pass(grace)
			l.pass(grace)
			l.expect(c.want)
		})
	}
}

func TestOneProjectCannotCondemnARelease(t *testing.T) {
	l := newLandscape(t, 10)
	for _, c := range l.clusters {
		c.project = "garden-one"
	}
	l.roll(0, 10, health.Healthy, health.Unhealthy)
	l.pass(grace)
	l.expect("Unproven 0/0/10")
}

func TestAnOutageIsATenthOfTheOthersInTheSamePeriod(t *testing.T) {
	for _, c := range []struct {
		fallen int
		offset time.Duration
		want   string
	}{{2, time.Minute, "Suspect 0/0/3"}, {1, time.Minute, "Bad 0/0/3"}, {10, -time.Minute, "Bad 0/0/3"}} {
		l := newLandscape(t, 23)
		l.roll(0, 3, health.Healthy, health.Unhealthy)
		for _, other := range l.clusters[3:][:c.fallen] {
			other.UnhealthySince = l.now.Add(c.offset)
		}
		l.pass(grace)
		l.expect(c.want)
	}
}

func TestTheRecordsStayBounded(t *testing.T) {
	l := newLandscape(t, 250)
	for round := range 3 {
		for _, c := range l.clusters {
			c.Stamp, c.Brought = v1alpha1.Rollout{At: metav1.NewTime(l.now), Before: "Healthy"}, nil
			for i := range 300 {
				c.Brought = append(c.Brought, v1alpha1.ReleaseID{Provider: "demo", Image: fmt.Sprint("linux:", round, i)})
			}
		}
		if size := l.pass(time.Minute); size > 700<<10 {
			t.Fatalf("the records take %d bytes", size)
		}
	}
}

func TestAReplicaCountsAdmissionsThatTheRecordDoesNotShow(t *testing.T) {
	l := newLandscape(t, 3)
	var admissions releases.Admissions
	reserve := func(i int, dryRun, want bool) {
		t.Helper()
		record, object := releases.Find(l.records, release), l.clusters[i].Object
		got := admissions.HasRoom(record, object, 2, l.now)
		if got != want || !dryRun && admissions.Reserve([]v1alpha1.ReleaseRecord{record}, object, 2, l.now) != want {
			t.Fatalf("room for cluster %d: %t", i, got)
		}
	}
	reserve(2, true, true)
	reserve(0, false, true)
	reserve(1, false, true)
	reserve(1, false, true)
	reserve(2, false, false)

	l.roll(0, 1, health.Healthy, health.Progressing)
	reserve(2, false, false)
	l.pass(2 * time.Minute)
	reserve(2, false, true)
	reserve(1, false, false)
}

// Each request reads the policy as it begins, so one with an older record can reach the cap after one with a newer.
func TestTheCapHoldsForARequestWithAnOlderRecord(t *testing.T) {
	l := newLandscape(t, 3)
	var admissions releases.Admissions
	older := releases.Find(l.records, release)
	for _, c := range l.clusters[:2] {
		if !admissions.Reserve([]v1alpha1.ReleaseRecord{older}, c.Object, 2, l.now) {
			t.Fatalf("no room for %s", c.Object)
		}
	}
	l.roll(0, 2, health.Healthy, health.Progressing)
	for _, record := range []v1alpha1.ReleaseRecord{releases.Find(l.records, release), older} {
		if admissions.HasRoom(record, l.clusters[2].Object, 2, l.now) {
			t.Errorf("a third cluster is admitted by a record with %d rollouts", len(record.Rollouts))
		}
	}
}
