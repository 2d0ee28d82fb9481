package releases_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/releases"
)

func TestAVerdictOutlastsRollbacksLaterOutagesAndItsLeader(t *testing.T) {
	l := withThreeBroken(t)
	l.show(0, 3, left)
	l.pass(time.Minute)
	l.show(3, 23, unhealthy)
	l.pass(48 * time.Hour)
	l.elect()
	l.expect("a", "Bad 0/0/3")
}

func TestAVerdictEndsWhenAClusterRecoversOnTheRelease(t *testing.T) {
	l := withThreeBroken(t)
	l.show(0, 1, healthy)
	l.expect("a", "Bad 0/0/3")
	l.pass(grace)
	l.expect("a", "Proven 1/0/2")
}

func TestTheThirdCrashHoldsAtOnceUntilThePodsRecover(t *testing.T) {
	l := newFleet(t, 100)
	l.roll(10, 90, progressing, "a")
	l.roll(0, 2, crashing, "a")
	l.expect("a", "Unproven 0/82/0")
	l.roll(2, 3, crashing, "a")
	l.expect("a", "Failing 0/83/0")
	l.show(0, 1, progressing)
	l.expect("a", "Failing 0/83/0")
	l.show(0, 1, healthy)
	l.expect("a", "Unproven 0/83/0")
}

func TestTakingBackACrashingReleaseDoesNotClearIt(t *testing.T) {
	l := newFleet(t, 10)
	l.roll(0, 3, crashing, "a")
	l.show(0, 3, left)
	l.expect("a", "Bad 0/0/3")

	l.roll(3, 6, crashing, "b")
	for _, c := range l.clusters[3:6] {
		l.Gone(c.Object, c.Peers)
	}
	l.pass(0)
	l.expect("b", "Unproven 0/0/0")
}

func TestAClearedReleaseIsHeldOnlyOnNewEvidence(t *testing.T) {
	for _, seen := range []releases.Observation{unhealthy, crashing} {
		l := newFleet(t, 23)
		l.roll(0, 3, crashing, "a")
		l.Clear(idOf("a"), releases.ClearanceOf(l.record("a"), "the registry was down", l.now.Add(-time.Hour)))
		l.outlast()
		l.expect("a", "Cleared 0/0/3")
		l.roll(3, 6, seen, "a")
		l.outlast()
		l.expect("a", "Bad 0/0/6")
	}
}

func TestProvenIsFinalOnlyAfterWatchFor(t *testing.T) {
	for after, want := range map[time.Duration]string{23 * time.Hour: "Bad 0/0/4", 24 * time.Hour: "Proven 4/0/0"} {
		l := newFleet(t, 10)
		l.roll(0, 4, healthy, "a")
		l.pass(grace)
		l.expect("a", "Proven 4/0/0")
		l.pass(after - 2*grace)
		l.roll(9, 10, releases.OtherCause, "a") // This keeps the record.
		l.pass(grace)
		l.elect()
		l.show(0, 4, unhealthy)
		l.outlast()
		l.expect("a", want)
	}
}

func TestWhatProvesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		before health.State
		after  releases.Observation
		want   string
	}{
		"ill before":    {health.Unhealthy, crashing, "Unproven 0/0/0"},
		"hibernated":    {health.Healthy, releases.Observation{State: health.Suspended}, "Unproven 0/0/0"},
		"another cause": {health.Healthy, releases.OtherCause, "Unproven 0/0/0"},
		"unreachable":   {health.Healthy, releases.Observation{}, "Unproven 0/3/0"},
		"slow":          {health.Healthy, progressing, "Unproven 0/3/0"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newFleet(t, 3, func(_ int, m *releases.Member) { m.State = c.before })
			l.roll(0, 3, c.after, "a")
			l.expect("a", "Unproven 0/"+map[bool]string{true: "0", false: "3"}[name == "hibernated"]+"/0")
			l.outlast()
			l.expect("a", c.want)
		})
	}
}

func TestOneProjectCanNeitherCondemnNorExcuseARelease(t *testing.T) {
	l := newFleet(t, 30, func(i int, m *releases.Member) {
		if i >= 10 {
			m.Project = "garden-large"
		}
	})
	l.roll(10, 20, crashing, "a")
	l.roll(0, 3, unhealthy, "b")
	l.show(20, 30, unhealthy)
	l.outlast()
	l.expect("a", "Unproven 0/0/10")
	l.expect("b", "Bad 0/0/3")
}

func TestOnlyFailuresInTheSamePeriodAndRegionExcuseARelease(t *testing.T) {
	for name, c := range map[string]struct {
		from, to int
		earlier  bool
		want     string
	}{
		"a few of the region": {3, 8, false, "Suspect 0/0/3"},
		"one of the region":   {3, 4, false, "Bad 0/0/3"},
		"ill since before":    {3, 13, true, "Bad 0/0/3"},
		"another region":      {20, 40, false, "Bad 0/0/3"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newFleet(t, 40, func(i int, m *releases.Member) { m.Region = fmt.Sprint(i / 20) })
			if c.earlier {
				l.show(c.from, c.to, unhealthy)
				l.pass(time.Minute)
			}
			l.roll(0, 3, unhealthy, "a")
			l.show(c.from, c.to, unhealthy)
			l.outlast()
			l.expect("a", c.want)
		})
	}
}

func TestClustersThatAreSlowToRecoverFromAnOutageCondemnNothing(t *testing.T) {
	l := newFleet(t, 200)
	l.roll(0, 100, healthy, "a")
	l.pass(time.Hour)
	l.show(100, 140, unhealthy)
	l.show(0, 40, unhealthy)
	l.outlast()
	l.show(100, 140, healthy)
	l.show(0, 20, healthy)
	l.outlast()
	l.expect("a", "Proven 80/0/20")
}

func TestTheFirstCrashesOfAnOutageCondemnNothing(t *testing.T) {
	l := newFleet(t, 100)
	l.show(90, 93, unhealthy) // The conditions of most others have yet to show it.
	l.roll(0, 3, crashing, "a")
	l.expect("a", "Unproven 0/3/0")
	l.pass(time.Minute)
	l.expect("a", "Failing 0/3/0")
}

func TestOtherComponentsShowAnOutageOnceAReleaseIsEverywhere(t *testing.T) {
	for failing, want := range map[int]string{20: "Bad 0/0/20", 40: "Suspect 0/0/20"} {
		l := newFleet(t, 40, func(i int, m *releases.Member) {
			if i >= 20 {
				m.Object, m.Peers.ManagedResource = fmt.Sprintf("shoot-%d/other", i-20), "other"
			}
		})
		l.roll(0, 20, healthy, "a")
		l.pass(time.Hour)
		l.show(0, failing, crashing)
		l.outlast()
		l.expect("a", want)
	}
}

func TestClustersThatAreCreatedOnAReleaseAreOnIt(t *testing.T) {
	l := newFleet(t, 14)
	for _, c := range l.clusters[:2] {
		c.Created, c.State, c.seen[idOf("a")] = l.now.Add(time.Second), health.Progressing, crashing
		l.See(c.Member, l.now)
	}
	l.roll(2, 4, crashing, "a")
	l.show(0, 2, crashing)
	l.expect("a", "Unproven 0/4/0")
	l.roll(4, 5, crashing, "a")
	l.outlast()
	l.expect("a", "Bad 0/0/3")
}

func TestTwoBrokenTagsDoNotExcuseEachOther(t *testing.T) {
	l := newFleet(t, 14)
	l.stamp(0, 3, "a")
	l.stamp(3, 6, "b")
	l.show(0, 6, unhealthy)
	l.outlast()
	l.expect("a", "Bad 0/0/3")
	l.expect("b", "Bad 0/0/3")
}

func TestASecondUpdateKeepsTheEvidenceOfTheFirst(t *testing.T) {
	for _, first := range []string{"a", "=a"} {
		l := newFleet(t, 12)
		l.stamp(0, 10, first)
		l.stamp(0, 10, "=harmless")
		l.show(0, 10, crashing)
		l.outlast()
		l.expect(first, "Bad 0/0/10")
		l.expect("=harmless", "Unproven 0/0/0")
	}
}

func TestAConfigurationIsNotProvenByItsRevert(t *testing.T) {
	l := newFleet(t, 5)
	l.roll(0, 3, crashing, "=a")
	l.roll(0, 3, healthy, "=revert")
	l.outlast()
	l.expect("=a", "Bad 0/0/3")
}

func TestAReleaseIsNotBlamedForALaterOne(t *testing.T) {
	for _, atFirst := range []releases.Observation{crashing, healthy} {
		l := newFleet(t, 4)
		l.roll(0, 4, healthy, "a")
		l.pass(time.Hour)
		l.roll(0, 3, atFirst, "=b")
		l.pass(time.Minute)
		l.show(0, 3, crashing)
		l.outlast()
		l.outlast()
		l.expect("a", "Proven 4/0/0")
		l.expect("=b", "Bad 0/0/3")
	}
}

func TestTwoReleasesOfOneUpdateShareTheBlameUntilClustersTellThemApart(t *testing.T) {
	for name, separate := range map[string]func(*fleet){
		"one works alone": func(l *fleet) { l.roll(3, 6, healthy, "a") },
		"one fails alone": func(l *fleet) { l.roll(3, 6, crashing, "=b") },
	} {
		t.Run(name, func(t *testing.T) {
			l := newFleet(t, 20)
			l.roll(0, 3, crashing, "a", "=b")
			l.outlast()
			l.expect("a", "Bad 0/0/3 with =b")
			l.expect("=b", "Bad 0/0/3 with a")
			separate(l)
			l.outlast()
			if a, b := l.record("a"), l.record("=b"); releases.IsHeld(a.Verdict) || b.Verdict != v1alpha1.ReleaseBad || len(b.With) > 0 {
				t.Errorf("a is %s, and b is %s with %v", a.Verdict, b.Verdict, b.With)
			}
		})
	}
}

// A look fails if the cluster is slow, or if the round runs out of time.
func TestAReleaseIsNotAcquittedWhereItHasNotBeenSeen(t *testing.T) {
	for name, c := range map[string]struct {
		before, after releases.Observation
		want          string
	}{
		"it crashes there too":              {progressing, crashing, "Bad 0/0/9 with =b"},
		"it was healthy at the last look":   {healthy, crashing, "Bad 0/0/9 with =b"},
		"it turns out not to fail in those": {progressing, releases.OtherCause, "Unproven 0/0/0"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newFleet(t, 30)
			l.roll(0, 3, crashing, "a", "=b")
			l.roll(3, 9, c.before, "a", "=b")
			late := func(seen releases.Observation) {
				for _, c := range l.clusters[3:9] {
					c.seen[idOf("a")], c.seen[idOf("=b")] = seen, crashing
				}
				l.pass(releases.LookEvery(&l.spec))
			}
			late(releases.Observation{})
			l.expect("a", "Failing 0/9/0 with =b")
			late(c.after)
			l.outlast()
			l.expect("a", c.want)
		})
	}
}

func TestAChangeOfOneTenantDoesNotShareTheBlame(t *testing.T) {
	l := newFleet(t, 5)
	l.roll(0, 1, crashing, "a", "=own")
	l.roll(1, 3, crashing, "a")
	l.expect("a", "Failing 0/3/0")
}

func TestEveryFifthClusterIsTooManyButEveryFiftiethIsNot(t *testing.T) {
	for every, want := range map[int]int{5: 20, 50: 250} {
		l, rolled := newFleet(t, 250), 0
		for ; rolled < 250 && !releases.IsHeld(l.record("a").Verdict); rolled++ {
			l.roll(rolled, rolled+1, map[bool]releases.Observation{true: unhealthy, false: healthy}[rolled%every == every-1], "a")
			l.outlast()
		}
		if rolled != want {
			t.Errorf("a release that breaks one in %d has reached %d clusters, not %d", every, rolled, want)
		}
	}
}

func TestAReleaseIsHeldOnlyWhereItFails(t *testing.T) {
	for want, odd := range map[string]v1alpha1.Segment{
		"the provider b":         {Provider: "b", Kubernetes: "1.34", Architecture: "amd64"},
		"Kubernetes 1.35":        {Provider: "a", Kubernetes: "1.35", Architecture: "amd64"},
		"the architecture arm64": {Provider: "a", Kubernetes: "1.34", Architecture: "amd64,arm64"},
	} {
		t.Run(want, func(t *testing.T) {
			usual := v1alpha1.Segment{Provider: "a", Kubernetes: "1.34", Architecture: "amd64"}
			l := newFleet(t, 30, func(i int, m *releases.Member) { m.Segment = map[bool]v1alpha1.Segment{true: odd, false: usual}[i < 5] })
			l.stamp(5, 8, "a")
			l.roll(0, 3, crashing, "a")
			l.expect("a", "Failing 0/6/0")
			l.show(5, 8, healthy)
			l.outlast()
			l.expect("a", "Bad 3/0/3 for "+want)
			if r := l.record("a"); !releases.Holds(r, odd) || releases.Holds(r, usual) {
				t.Errorf("it is held in %v", r.HeldIn)
			}
			l.roll(8, 14, crashing, "a")
			l.expect("a", "Bad 3/6/3")
		})
	}
}

func TestTheFirstFailuresOfASlowRollAreWeighedAgainstThoseStillRolling(t *testing.T) {
	l := newFleet(t, 250)
	l.roll(3, 200, progressing, "a")
	l.roll(0, 3, unhealthy, "a")
	l.outlast()
	l.expect("a", "Unproven 0/197/3")
}

func TestMinBrokenIsTheFloor(t *testing.T) {
	for _, floor := range []int32{1, 2, 8} {
		l := newFleet(t, 10)
		l.spec.Releases.MinBroken = floor
		for i := range int(floor) {
			if releases.IsHeld(l.record("a").Verdict) {
				t.Errorf("%d of %d are enough", i, floor)
			}
			l.roll(i, i+1, crashing, "a")
		}
		l.expect("a", fmt.Sprintf("Failing 0/%d/0", floor))
	}
}

func TestARecordOfFormatVersion1KeepsItsVerdict(t *testing.T) {
	at := metav1.NewTime(time.Date(2026, time.March, 1, 11, 0, 0, 0, time.UTC))
	for want, edit := range map[string]func(*v1alpha1.ReleaseRecord){
		"Bad 0/0/3": func(*v1alpha1.ReleaseRecord) {},
		"Bad 9/0/3": func(r *v1alpha1.ReleaseRecord) {
			r.Archive = v1alpha1.ReleaseArchive{Proven: 9, Projects: []string{"x", "y", "z"}}
		},
		"Proven 99/0/3": func(r *v1alpha1.ReleaseRecord) {
			for r.Archive.Proven < 99 {
				r.Archive.Proven, r.Archive.Projects = r.Archive.Proven+1, append(r.Archive.Projects, fmt.Sprint("p", r.Archive.Proven))
			}
		},
		"Suspect 0/0/3": func(r *v1alpha1.ReleaseRecord) { r.Rollouts[0].InOutage = true },
		"Cleared 0/0/3": func(r *v1alpha1.ReleaseRecord) { r.Cleared = &v1alpha1.Clearance{At: at} },
	} {
		l, record := newFleet(t, 3), releases.Find(nil, idOf("a"))
		record.LastRollout = at
		for i, c := range l.clusters {
			record.Rollouts = append(record.Rollouts, v1alpha1.ReleaseRollout{
				Object: c.Object, Project: fmt.Sprint(i), At: at, Before: "Healthy", Outcome: v1alpha1.OutcomeBroken, BrokenAt: at, State: "Unhealthy", Since: at,
			})
		}
		edit(&record)
		l.stored[record.ReleaseID] = releases.Judged(record, l.spec.Releases)
		l.expect("a", want)
		l.stored[record.ReleaseID] = record
		l.elect()
		l.expect("a", want)
	}
}

func TestAReleaseThatBreaksLargeProjectsIsHeld(t *testing.T) {
	for broken, held := range map[int]bool{25: true, 5: true, 1: false} {
		l := newFleet(t, 200, func(i int, m *releases.Member) {
			if i < 150 {
				m.Project = fmt.Sprint("garden-large-", i%6)
			}
		})
		l.roll(0, 150, healthy, "a")
		l.show(198, 200, unhealthy)
		l.pass(time.Minute)
		l.show(0, 6*broken, unhealthy)
		l.outlast()
		if got := l.record("a").Verdict; releases.IsHeld(got) != held {
			t.Errorf("with %d of 25 broken in each project it is %s", broken, got)
		}
	}
}

func TestANewLeaderWaitsForItsBaselines(t *testing.T) {
	l := newFleet(t, 400)
	l.roll(0, 200, healthy, "a")
	l.pass(time.Hour)
	l.show(200, 216, unhealthy)
	l.show(0, 16, unhealthy)
	l.outlast()
	l.elect()
	l.expect("a", "Proven 184/0/16")
}

func TestAConfigurationIsNotProvenByARevertThatNoLeaderSaw(t *testing.T) {
	for name, revert := range map[string]func(*fleet){
		"stamped":   func(l *fleet) { l.stamp(0, 3, "=revert") },
		"long ago":  func(l *fleet) { l.stamp(0, 3, "=revert"); l.now = l.now.Add(2 * time.Hour) },
		"unstamped": func(l *fleet) { l.clusters[0].Generation++ },
	} {
		t.Run(name, func(t *testing.T) {
			l := newFleet(t, 5)
			l.roll(0, 3, crashing, "=a")
			l.outlast()
			revert(l)
			l.elect()
			l.show(0, 1, healthy)
			l.outlast()
			l.expect("=a", "Bad 0/0/3")
		})
	}
}

func TestTheSoundHalfOfABrokenUpdatePassesWithTheFix(t *testing.T) {
	l := newFleet(t, 30)
	l.roll(0, 8, crashing, "a", "=b")
	l.outlast()
	l.show(0, 8, left)
	for _, c := range l.clusters[:8] {
		clear(c.seen)
	}
	l.roll(0, 3, progressing, "fixed", "=b")
	l.pass(time.Minute)
	l.expect("=b", "Bad 0/0/8 with a")

	l.roll(8, 20, healthy, "fixed", "=b")
	l.outlast()
	l.Forget(idOf("a"))
	l.roll(20, 21, healthy, "fixed", "=b")
	l.outlast()
	l.expect("=b", "Proven 13/0/0")
}

func TestCreationsDoNotLiftAHold(t *testing.T) {
	l := withThreeBroken(t)
	for _, c := range l.clusters[3:] {
		c.Created, c.seen[idOf("a")] = l.now, healthy
		l.See(c.Member, l.now)
	}
	for range 3 {
		l.outlast()
	}
	l.expect("a", "Bad 20/0/3")
}

func TestTwoBriefErrorsAreNotOneLongOne(t *testing.T) {
	l := newFleet(t, 5)
	l.roll(0, 3, unhealthy, "a")
	l.show(0, 3, progressing)
	l.pass(20 * time.Minute)
	l.show(0, 3, unhealthy)
	l.expect("a", "Unproven 0/3/0")
}

func TestAnOlderLeadersRolloutsAreAddedToTheRecord(t *testing.T) {
	older := withThreeBroken(t)
	l := newFleet(t, 23)
	l.roll(5, 6, healthy, "a")
	l.now = older.now
	l.Restore(older.record("a"))
	l.outlast()
	l.expect("a", "Bad 1/0/3")
}
