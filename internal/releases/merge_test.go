package releases_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

func TestFailuresOnSeveralSeedsAddUp(t *testing.T) {
	l := withTwoAndOneBroken(t)

	t.Log("New leaders know it before they hear from anyone.")
	for _, f := range append(l.seeds, l.garden) {
		f.elect()
	}
	l.expect("a", "Bad 0/0/3")
	l.pass(time.Minute)
	l.expect("a", "Bad 0/0/3")

	l.seeds[0].show(0, 2, healthy)
	l.outlast()
	l.expect("a", "Proven 2/0/1")
}

func TestCrashesOnSeveralSeedsHoldAtOnceAndUntilTheyEnd(t *testing.T) {
	l := newLandscape(t, 3, 5)
	for _, seed := range l.seeds {
		seed.roll(0, 1, crashing, "a")
	}
	l.pass(time.Second)
	l.expect("a", "Failing 0/3/0")
	l.seeds[2].show(0, 1, healthy)
	l.pass(time.Second)
	l.expect("a", "Unproven 0/3/0")
}

func TestWhatCountsOnceAcrossSeeds(t *testing.T) {
	for name, c := range map[string]struct{ object, project, want string }{
		"a project":                        {"shoot--large--a/addon", "garden-large", "Unproven 0/0/3"},
		"the project that is named garden": {"shoot--garden--a/addon", "garden", "Unproven 0/0/3"},
		"but not a component of each seed": {"garden/addon", "garden", "Bad 0/0/3"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLandscape(t, 4, 1, func(_, _ int, m *releases.Member) { m.Object, m.Project = c.object, c.project })
			for _, seed := range l.seeds[:3] {
				seed.roll(0, 1, unhealthy, "a")
			}
			l.outlast()
			l.expect("a", c.want)
		})
	}
}

func TestAnOutageOnSeveralSeedsCondemnsNoRelease(t *testing.T) {
	l := newLandscape(t, 3, 20)
	for _, seed := range l.seeds {
		seed.stamp(0, 1, "a")
		seed.show(1, 15, unhealthy)
		seed.show(0, 1, crashing)
	}
	l.pass(time.Second)
	l.expect("a", "Unproven 0/3/0")
	l.outlast()
	l.expect("a", "Suspect 0/0/3")
}

func TestAFaultOfOneProviderIsHeldOnlyThere(t *testing.T) {
	l := newLandscape(t, 4, 20, func(seed, _ int, m *releases.Member) { m.Provider = []string{"aws", "gcp"}[seed%2] })
	l.seeds[1].roll(0, 5, healthy, "a")
	l.seeds[0].roll(0, 2, unhealthy, "a")
	l.seeds[2].roll(0, 2, unhealthy, "a")
	l.outlast()
	l.expect("a", "Bad 5/0/4 for the provider aws")
}

func TestTheGardenTellsTwoReleasesApartAcrossSeeds(t *testing.T) {
	l := newLandscape(t, 4, 10)
	for _, seed := range l.seeds[:3] {
		seed.roll(0, 1, unhealthy, "a", "=x")
	}
	l.outlast()
	l.expect("a", "Bad 0/0/3 with =x")
	l.seeds[3].roll(0, 4, healthy, "a")
	l.outlast()
	l.expect("a", "Proven 4/0/3")
	l.expect("=x", "Bad 0/0/3")

	t.Log("The acquittal outlasts the other's verdict, and the leader.")
	l.garden.clear("=x")
	l.garden.elect()
	l.outlast()
	l.expect("a", "Proven 4/0/3")
}

func TestASeedKeepsItsOwnHoldOnWhatIsSoundElsewhere(t *testing.T) {
	l := newLandscape(t, 2, 100)
	l.seeds[1].roll(0, 100, healthy, "a")
	l.seeds[0].roll(0, 3, unhealthy, "a")
	l.outlast()
	l.seeds[0].expect("a", "Bad 100/0/3")
	l.seeds[1].expect("a", "Proven 100/0/3")
	l.garden.expect("a", "Proven 100/0/3")

	l.garden.clear("a")
	l.pass(time.Second)
	l.pass(time.Second)
	l.expect("a", "Cleared 100/0/3")
}

func TestAClearanceInTheGardenReachesAllSeeds(t *testing.T) {
	l := withTwoAndOneBroken(t)
	l.garden.clear("a")
	for range 2 {
		l.pass(time.Second)
		l.expect("a", "Cleared 0/0/3")
	}

	t.Log("Later failures count anew.")
	for _, seed := range l.seeds {
		seed.roll(5, 6, unhealthy, "a")
	}
	l.outlast()
	l.expect("a", "Bad 0/0/6")
}

func TestAClearanceOnASeedNeedsNoGarden(t *testing.T) {
	l := withTwoAndOneBroken(t)
	l.silent[2] = true
	l.seeds[2].now = l.seeds[2].now.Add(-time.Hour) // The operator's clock is behind.
	l.seeds[2].clear("a")
	l.pass(time.Second)
	l.seeds[2].expect("a", "Cleared 0/0/3")
	l.seeds[0].expect("a", "Bad 0/0/3")

	t.Log("On a seed that has evidence, it discards that for all.")
	l.seeds[0].clear("a")
	l.pass(time.Second)
	l.seeds[1].expect("a", "Unproven 0/0/3")
}

func TestAProofOutlastsTheReportThatBroughtIt(t *testing.T) {
	l := withTwoAndOneBroken(t)
	l.silent[0] = true
	l.pass(time.Hour)
	l.garden.elect()
	l.pass(time.Hour)
	l.expect("a", "Bad 0/0/3")
	if seeds := l.garden.record("a").Shared.Seeds; len(seeds) != 2 || !seeds[0].SetAside || seeds[1].SetAside {
		t.Errorf("the seeds are %+v", seeds)
	}

	l.garden.clear("a")
	l.pass(time.Second)
	l.seeds[1].expect("a", "Unproven 0/0/3")
}

func TestCrashesOfASilentSeedHoldNothing(t *testing.T) {
	l := newLandscape(t, 2, 5)
	l.seeds[0].roll(0, 3, crashing, "a")
	l.pass(time.Second)
	l.seeds[1].expect("a", "Failing 0/3/0")
	l.silent[0] = true
	l.pass(time.Second)
	l.seeds[1].expect("a", "Unproven 0/0/0")
}

func TestWhatASeedForgetsIsForgottenEverywhereUnlessItIsAProof(t *testing.T) {
	l := withTwoAndOneBroken(t)
	l.seeds[0].roll(5, 6, unhealthy, "b")
	l.outlast()
	l.expect("b", "Unproven 0/0/1")
	for _, name := range []string{"a", "b"} {
		l.seeds[0].Forget(idOf(name))
		delete(l.seeds[0].stored, idOf(name))
	}
	l.pass(time.Second)
	l.expect("a", "Bad 0/0/3")
	l.expect("b", "nothing")

	l.garden.clear("a")
	l.pass(time.Second)
	l.expect("a", "Unproven 0/0/1")
}

func TestASilentSeedKeepsOnlyAVerdictThatRestedOnIt(t *testing.T) {
	l := newLandscape(t, 4, 5)
	l.seeds[0].roll(0, 1, unhealthy, "a")
	l.outlast()
	l.silent[0] = true
	for _, seed := range l.seeds[1:] {
		seed.roll(0, 1, unhealthy, "a")
	}
	l.outlast()
	l.garden.expect("a", "Bad 0/0/4")
	for _, seed := range l.seeds[1:] {
		seed.show(0, 1, healthy)
	}
	l.outlast()
	l.garden.expect("a", "Proven 3/0/1")
}

func TestASilentSeedsSegmentStaysHeld(t *testing.T) {
	l := newLandscape(t, 3, 10, func(seed, _ int, m *releases.Member) { m.Provider = []string{"aws", "gcp", "sound"}[seed] })
	l.seeds[2].roll(0, 10, healthy, "a")
	l.seeds[0].roll(0, 4, unhealthy, "a")
	l.seeds[1].roll(0, 4, unhealthy, "a")
	l.outlast()
	for _, l.silent[0] = range []bool{false, true, true} {
		l.pass(time.Second)
		l.garden.expect("a", "Bad 10/0/8 for the provider aws and the provider gcp")
	}
}

func TestTheSilenceOfASoundSeedBeginsNoHold(t *testing.T) {
	l := newLandscape(t, 4, 200)
	l.seeds[0].roll(0, 200, healthy, "a")
	for _, seed := range l.seeds[1:] {
		seed.roll(0, 1, unhealthy, "a")
	}
	l.outlast()
	l.silent[0] = true
	l.outlast()
	l.expect("a", "Proven 200/0/3")

	l.seeds[1].roll(1, 2, crashing, "a")
	l.pass(time.Second)
	l.garden.expect("a", "Bad 200/1/3")
}

func TestANewLeaderReportsNothingBeforeItKnowsTheBaselines(t *testing.T) {
	l := withTwoAndOneBroken(t)
	seed := l.seeds[0]
	seed.Ledger, seed.synced = releases.NewLedger(nil), false
	seed.Restore(seed.record("a"))
	if seed.pass(0); seed.Report("seed-0", &seed.spec, seed.now) != nil {
		t.Error("it reports")
	}
}

func TestASharedVerdictExpiresEverywhereAndCostsNoWriteUntilThen(t *testing.T) {
	l := withTwoAndOneBroken(t)
	l.seeds[2].roll(0, 1, healthy, "b")
	l.outlast()
	l.pass(25 * time.Hour)
	l.pass(time.Minute)
	l.expect("b", "nothing")
	writes := func() int { return l.garden.writes + l.seeds[0].writes + l.seeds[2].writes }
	before := writes()
	l.pass(28 * 24 * time.Hour)
	if l.expect("a", "Bad 0/0/3"); writes() != before {
		t.Errorf("there were %d writes at rest", writes()-before)
	}
	l.pass(24 * time.Hour)
	l.expect("a", "nothing")
}

func TestTheGardensCapCountsAllSeeds(t *testing.T) {
	l := newLandscape(t, 2, 5, func(_, i int, m *releases.Member) { m.Project = fmt.Sprint("garden-", i) })
	l.garden.spec.Releases.MaxUnproven = 2
	second := &replica{fleet: l.seeds[1], limit: releases.Cap{Landscape: 2}}
	hasRoom := func(i int, want bool) {
		t.Helper()
		if second.HasRoom(second.current(), second.applicant(i), second.limit, second.now) != want {
			t.Fatalf("room for cluster %d under %+v: %t", i, second.limit, !want)
		}
	}
	l.seeds[0].roll(0, 1, progressing, "a")
	l.pass(time.Second)
	hasRoom(0, true)
	hasRoom(1, true)
	l.seeds[0].roll(1, 2, progressing, "a")
	l.pass(time.Second)
	hasRoom(0, false)
	hasRoom(2, false)

	t.Log("A seed's own cap counts only its own clusters.")
	second.limit = releases.Cap{Here: 1, Landscape: 3}
	hasRoom(2, true)

	t.Log("Without the garden, nobody would tell when the others have proven it.")
	second.limit = releases.Cap{Landscape: 2}
	second.GoAlone()
	second.pass(0)
	hasRoom(2, true)

	l.seeds[0].show(0, 1, healthy)
	l.outlast()
	l.expect("a", "Proven 1/1/0")
}

// The same rollouts, spread over seeds, must get the verdict that one ledger would give them.
func TestPropertyTheSeedOfAClusterDoesNotChangeTheVerdict(t *testing.T) {
	verdicts := map[v1alpha1.ReleaseVerdict]int{}
	for run := range 100 {
		const seeds, size = 4, 8
		random := rand.New(rand.NewPCG(uint64(run), 0))
		places := make([]releases.Place, seeds*size)
		for i := range places {
			places[i] = releases.Place{Project: fmt.Sprint("garden-", random.IntN(20)), Segment: v1alpha1.Segment{Kubernetes: fmt.Sprint("1.3", random.IntN(2))}}
		}
		one := newFleet(t, seeds*size, func(i int, m *releases.Member) { m.Place = places[i] })
		l := newLandscape(t, seeds, size, func(seed, i int, m *releases.Member) { m.Place = places[seed*size+i] })
		rate := random.Float64() / 2
		for _, i := range random.Perm(seeds * size)[:random.IntN(20)+1] {
			after := healthy
			if random.Float64() < rate {
				after = unhealthy
			}
			one.roll(i, i+1, after, "a")
			l.seeds[i/size].roll(i%size, i%size+1, after, "a")
		}
		one.outlast()
		l.outlast()
		want, got := one.record("a"), l.garden.record("a").Shared
		if verdicts[want.Verdict]++; got.Verdict != want.Verdict || *got.Counts != *want.Counts || fmt.Sprint(got.HeldIn) != fmt.Sprint(want.HeldIn) {
			t.Fatalf("run %d: one ledger says %s %+v %v, and the garden %s %+v %v", run, want.Verdict, want.Counts, want.HeldIn, got.Verdict, got.Counts, got.HeldIn)
		}
	}
	if verdicts[v1alpha1.ReleaseBad] < 10 || verdicts[v1alpha1.ReleaseProven] < 10 {
		t.Errorf("the runs are one-sided: %v", verdicts)
	}
}

func TestASampleOfAFullSeedCondemnsNoSoundRelease(t *testing.T) {
	l := newLandscape(t, 6, 250)
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("a", i))
	}
	for i, seed := range l.seeds {
		seed.roll(0, 250, healthy, names...)
		seed.show(40*i, 40*i+2, unhealthy)
	}
	l.outlast()
	l.expect("a0", "Proven 1488/0/12")
	if release := l.report(0).Releases[0]; !release.Sampled || len(release.Rollouts) != 50 {
		t.Errorf("the report lists %d rollouts, and sampled is %t", len(release.Rollouts), release.Sampled)
	}

	t.Log("A brief hold does not draw the other failures into the samples, which would then keep it.")
	l.seeds[0].show(2, 22, crashing)
	for range 3 {
		l.pass(time.Second)
		if verdict := l.garden.record("a0").Shared.Verdict; verdict != v1alpha1.ReleaseFailing {
			t.Fatalf("it is %s", verdict)
		}
	}
	l.seeds[0].show(2, 22, healthy)
	l.outlast()
	l.expect("a0", "Proven 1488/0/12")
}

// withSixOf28Broken has the release "a", which neither seed would hold alone. Its failures are in the middle.
func withSixOf28Broken(t *testing.T, edits ...func(seed, i int, m *releases.Member)) *landscape {
	t.Helper()
	l := newLandscape(t, 2, 20, edits...)
	for _, seed := range l.seeds {
		seed.roll(0, 14, healthy, "a")
		seed.show(6, 9, unhealthy)
	}
	return l
}

func TestOneTenantsFloodHidesNoFailure(t *testing.T) {
	l := withSixOf28Broken(t, func(_, i int, m *releases.Member) {
		if i >= 15 {
			m.Project = "garden-flood"
		}
	})
	for _, seed := range l.seeds {
		for n := range 199 {
			seed.stamp(15, 20, fmt.Sprint("flood-", n))
		}
	}
	l.outlast()
	l.expect("a", "Bad 22/0/6")
}

func TestABadVerdictKeepsItsEvidenceWhenTheSampleShrinks(t *testing.T) {
	l := withSixOf28Broken(t)
	l.outlast()
	for _, seed := range l.seeds {
		for n := range 199 {
			seed.stamp(15, 20, fmt.Sprint("later-", n))
		}
	}
	l.outlast()
	if l.expect("a", "Bad 22/0/6"); len(l.report(0).Releases[0].Rollouts) != 5 {
		t.Errorf("the sample is %+v", l.report(0).Releases[0])
	}
}

func TestAFloodOfReleasesDisplacesNoVerdictAndShows(t *testing.T) {
	l := newLandscape(t, 7, 5)
	for _, seed := range l.seeds[:3] {
		seed.roll(0, 1, unhealthy, "a")
	}
	l.outlast()
	for i, seed := range l.seeds {
		for n := range 220 {
			seed.stamp(4, 5, fmt.Sprintf("flood-%d-%d", i, n))
		}
	}
	l.pass(time.Second)
	l.expect("a", "Bad 0/0/3")
	if omitted := l.report(0).Omitted; omitted != 21 || len(l.garden.stored) != releases.MostShared || l.garden.reached[releases.BoundShared] == 0 {
		t.Errorf("a report omits %d, the garden has %d releases, and the bounds reached are %v", omitted, len(l.garden.stored), l.garden.reached)
	}

	t.Log("Long names do not make a seed's report too large.")
	for n := range 220 {
		l.seeds[0].stamp(3, 4, fmt.Sprint(strings.Repeat("<", 1000), n))
	}
	l.pass(time.Second)
	l.expect("a", "Bad 0/0/3")
}
