package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

// A landscape takes long to start, so these share one. Each has images of its own.
func TestSeedsShareVerdicts(t *testing.T) {
	l := startLandscape(t)
	for _, seed := range l.seeds {
		seed.awaitPolicyCondition(v1alpha1.ConditionGardenConnected, "Connected")
	}
	for _, test := range []struct {
		name string
		run  func(landscape)
	}{
		{"two projects on one seed and one on the other hold an image on both", twoAndOneHold},
		{"three on the first spare the second", threeSpareTheOther},
		{"a project counts once, and a component of the seeds by seed", whatCountsOnce},
		{"the garden blocks and caps for all", theGardenBlocksAndCaps},
		{"a seed writes only its own report", aSeedWritesOnlyItsOwn},
		{"a bad report is set aside", aBadReportIsSetAside},
		{"nothing is lost while the garden is away", theGardenGoesAway},
	} {
		t.Run(test.name, func(t *testing.T) {
			own := landscape{Landscape: l.Landscape, garden: l.garden}
			own.garden.T = t
			own.garden.must(own.Garden.SetPolicy(t.Context(), v1alpha1.PolicySpec{}))
			for _, seed := range l.seeds {
				own.seeds = append(own.seeds, seed.in(t))
			}
			test.run(own)
		})
	}
}

func (e env) awaitPolicyCondition(typ, reason string) (message string) {
	e.Helper()
	e.eventually(func() error {
		policy := thePolicy()
		e.awaitReadable(policy)
		c := meta.FindStatusCondition(policy.Status.Conditions, typ)
		if c == nil || c.Reason != reason {
			return fmt.Errorf("%s is %+v, and not %s", typ, c, reason)
		}
		message = c.Message
		return nil
	})
	return message
}

// withClusters sets each seed's policy, and gives it a healthy cluster for each of the projects.
func (l landscape) withClusters(policy v1alpha1.PolicySpec, onFirst, onSecond string) (first, second []env) {
	l.garden.Helper()
	on := func(seed env, projects string) []env {
		seed.must(seed.SetPolicy(seed.Context(), policy))
		clusters := seed.clusters(len(projects), dns("1"))
		for i, c := range clusters {
			c.describe(fixture.Shoot("garden-"+projects[i:i+1], c.ns))
		}
		return clusters
	}
	return on(l.seeds[0], onFirst), on(l.seeds[1], onSecond)
}

func (e env) expectTable(wantExitCode int, rows ...string) {
	e.Helper()
	e.expectText(strings.Join(strings.Fields(e.kubectl(wantExitCode, "", "healthgate", "releases")), " "), rows...)
}

func twoAndOneHold(l landscape) {
	const tag = "broken-a"
	first, second := l.withClusters(shortGrace, "abc", "de")
	shipTo(first[:2], dns(tag))
	l.seeds[1].awaitRelease(tag, func(r releaseRow) bool { return r.Broken == 2 && r.Verdict == "Unproven" })
	shipTo(second[:1], dns(tag))

	bad := l.garden.awaitRelease(tag, func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
	l.garden.expectTable(1, bad.Name+" Bad 0 0 3 Deployment/dns registry.example/dns:"+tag+" on seed-1 Unproven 0 0 2 on seed-2 Unproven 0 0 1", "seed-1 Merged", "seed-2 Merged")
	l.garden.expectText(l.garden.shown(1, "releases", "describe", bad.Name), "only by hashes", "seed-1 Unproven 0 0 2", "Broken seed-2")
	for i, c := range []env{first[2], second[1]} {
		l.seeds[i].awaitBadInSummary(bad.Name)
		c.awaitAnswer(knownBad, "", c.trying(dns(tag)))
		denied := c.rollOut(dns(tag)(c)...)
		c.expect(denied, knownBad, "")
		c.expectText(denied.denial, "has broken 3", "releases clear "+bad.Name)
	}
	if reports := l.garden.kubectl(0, "", "get", "seedreports", "-A", "-o=jsonpath={..spec}"); strings.Contains(reports, "shoot--") || strings.Contains(reports, "garden-") {
		l.garden.Errorf("the reports name a cluster or a project: %s", reports)
	}

	l.garden.Log("The fix passes, in the broken clusters and in the others.")
	shipTo(slices.Concat(first, second), dns("fixed-a"))
	l.garden.awaitRelease("fixed-a", func(r releaseRow) bool { return r.Verdict == "Proven" && r.Proven == 5 })
	second[1].expect(second[1].trying(dns(tag))(), knownBad, "")

	l.garden.kubectl(0, "", "healthgate", "releases", "clear", bad.Name, "--reason", "the registry was down")
	for _, c := range []env{first[2], second[1]} {
		c.awaitAnswer("", "", c.trying(dns(tag)))
	}
}

func threeSpareTheOther(l landscape) {
	const tag = "broken-b"
	first, second := l.withClusters(v1alpha1.PolicySpec{}, "abc", "ade")
	shipTo(first, dns(tag))
	for _, c := range first {
		c.awaitWaitingPod("CrashLoopBackOff")
	}
	since := time.Now()
	second[0].awaitAnswer(knownBad, "", second[0].trying(dns(tag)))
	l.garden.Logf("The second seed's first denial came %s after the third crash on the first.", time.Since(since).Round(time.Second/10))
	expectDenied := func() {
		for _, c := range second {
			c.expect(c.rollOut(dns(tag)(c)...), knownBad, "")
		}
	}
	expectDenied()

	l.garden.Log("The rollback on the first seed opens no gap on the second.")
	shipTo(first, dns("1"))
	bad := l.seeds[1].awaitRelease(tag, func(r releaseRow) bool { expectDenied(); return r.Verdict == "Bad" && r.Broken == 3 })
	awaitHealthy(second)
	if row := l.garden.awaitRelease(tag, func(r releaseRow) bool { return r.Verdict == "Bad" }); len(row.Seeds) != 1 || row.Seeds[0].Name != "seed-1" {
		l.garden.Errorf("it has been on %+v", row.Seeds)
	}

	l.garden.Log("A clearance in the garden lifts the first seed's own verdict too.")
	l.garden.kubectl(0, "", "healthgate", "releases", "clear", bad.Name, "--reason", "the registry was down")
	for _, seed := range l.seeds {
		seed.awaitRelease(tag, func(r releaseRow) bool { return r.Verdict == "Cleared" })
	}
}

func whatCountsOnce(l landscape) {
	l.garden.must(l.Garden.SetPolicy(l.garden.Context(), v1alpha1.PolicySpec{Releases: v1alpha1.Releases{MinBroken: 2}}))
	first, second := l.withClusters(shortGrace, "aa", "ab")
	shipTo(append(first, second[0]), dns("broken-c"))
	if r := l.seeds[1].awaitRelease("broken-c", func(r releaseRow) bool { return r.Broken == 3 }); r.Verdict != "Unproven" || r.BrokenProjects != 1 {
		l.garden.Errorf("one project on two seeds makes it %+v", r)
	}
	second[1].expectAdmitted(second[1].trying(dns("broken-c"))())

	for _, seed := range l.seeds {
		system := seed.at("garden")
		system.ship(dns("1")(system)...)
		shipTo([]env{system}, dns("broken-d"))
	}
	bad := l.seeds[0].awaitRelease("broken-d", func(r releaseRow) bool { return r.Verdict == "Bad" && r.BrokenProjects == 2 })
	l.garden.kubectl(0, "", "healthgate", "releases", "clear", bad.Name, "--reason", "the test is over")
}

func theGardenBlocksAndCaps(l landscape) {
	first, second := l.withClusters(longGrace, "abc", "de")
	l.garden.block("--image", "registry.example/dns:blocked", "it loses data")
	for _, c := range []env{first[0], second[0]} {
		c.expectText(c.awaitAnswer(knownBad, "", c.trying(dns("blocked"))).denial, "it loses data", "in the garden")
	}
	l.garden.kubectl(0, "", "healthgate", "releases", "unblock", "--image", "registry.example/dns:blocked")
	second[0].awaitAnswer("", "", second[0].trying(dns("blocked")))

	l.garden.must(l.Garden.SetPolicy(l.garden.Context(), v1alpha1.PolicySpec{Releases: v1alpha1.Releases{MaxUnproven: 2}}))
	shipTo([]env{first[0], second[0]}, dns("capped"))
	for _, c := range []env{first[1], second[1]} {
		c.expectText(c.awaitAnswer(knownBad, "", c.trying(dns("capped"))).denial, "maxUnproven allows (2 on all seeds)")
	}
	l.garden.Log("A rollout that is proven on the first seed lifts the cap on the second.")
	l.seeds[0].must(l.Seeds[0].SetPolicy(l.garden.Context(), shortGrace))
	second[1].awaitAnswer("", "", second[1].trying(dns("capped")))
}

func reportOf(seed string) *unstructured.Unstructured {
	report := &unstructured.Unstructured{}
	report.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("SeedReport"))
	report.SetNamespace(releasesv1alpha1.SeedNamespacePrefix + seed)
	report.SetName(releasesv1alpha1.SeedReportName)
	return report
}

func aSeedWritesOnlyItsOwn(l landscape) {
	e, ctx := l.garden, l.garden.Context()
	first := e.clientWith(l.Seeds[0].Healthgate.GardenConfig())
	rewrite := func(seed string, write func(client.Object) error) (err error) {
		e.eventually(func() error {
			report := reportOf(seed)
			e.must(e.Client.Get(ctx, client.ObjectKeyFromObject(report), report))
			e.must(unstructured.SetNestedField(report.Object, int64(7), "spec", "omitted"))
			if err = write(report); apierrors.IsConflict(err) {
				return err
			}
			return nil
		})
		return err
	}
	update := func(obj client.Object) error { return first.Update(ctx, obj) }
	e.must(rewrite("seed-1", update))

	e.must(e.EnsureNamespace(ctx, "seed-new"))
	created := reportOf("new")
	e.must(unstructured.SetNestedField(created.Object, time.Now().UTC().Format(time.RFC3339), "spec", "renewTime"))
	for what, err := range map[string]error{
		"update the other's report":      rewrite("seed-2", update),
		"patch it":                       first.Patch(ctx, reportOf("seed-2"), client.RawPatch(patchType("{}"), []byte(`{"spec":{"omitted":7}}`))),
		"delete it":                      first.Delete(ctx, reportOf("seed-2")),
		"create one for another seed":    first.Create(ctx, created),
		"say that its own is accepted":   rewrite("seed-1", func(obj client.Object) error { return first.Status().Update(ctx, obj) }),
		"write a verdict for all others": first.Create(ctx, &releasesv1alpha1.Release{ObjectMeta: metav1.ObjectMeta{Name: "forged"}}),
	} {
		if !apierrors.IsForbidden(err) {
			e.Errorf("a seed tried to %s, and got the error %v", what, err)
		}
	}
}

func aBadReportIsSetAside(l landscape) {
	e := l.garden
	e.must(e.EnsureNamespace(e.Context(), "seed-odd"))
	now := time.Now().UTC().Format(time.RFC3339)
	write := func(renewed string, copies int) {
		rollout := func(project string) string {
			return fmt.Sprintf(`{"object":%[1]q,"project":%[1]q,"at":%[2]q,"brokenAt":%[2]q,"outcome":"Broken"}`, strings.Repeat(project, 10), now)
		}
		release := fmt.Sprintf(`{"managedResource":"addon","workload":"Deployment/dns","image":"registry.example/dns:rumour","verdict":"Bad","lastRollout":%q,`+
			`"counts":{"proven":0,"pending":0,"broken":3,"crashing":0,"brokenProjects":3,"provenProjects":0},"rollouts":[%s,%s,%s]}`, now, rollout("a"), rollout("b"), rollout("c"))
		e.ns = "seed-odd"
		e.kubectl(0, fmt.Sprintf(`{"apiVersion":"healthgate.dev/v1alpha1","kind":"SeedReport","metadata":{"name":"healthgate"},"spec":{"renewTime":%q,"releases":[%s]}}`,
			renewed, strings.Join(slices.Repeat([]string{release}, copies), ",")), "apply", "--server-side", "-f", "-")
	}
	for _, c := range []struct {
		reason, renewed string
		copies          int
	}{
		{"Garbled", strings.ToLower(now), 1}, // The API server takes this for a date, and Go does not.
		{"Oversized", now, 201},
		{"Stale", time.Now().Add(-20 * time.Minute).UTC().Format(time.RFC3339), 1},
	} {
		write(c.renewed, c.copies)
		e.eventually(func() error {
			if message := e.awaitPolicyCondition(v1alpha1.ConditionSeedReportsAccepted, "SetAside"); !strings.Contains(message, "seed-odd ("+c.reason+")") {
				return fmt.Errorf("the policy says: %s", message)
			}
			return nil
		})
		e.expectTable(0, "odd "+c.reason+" It does not count", "seed-1 Merged")
		if count := e.metric(fmt.Sprintf("healthgate_seed_reports{state=%q}", c.reason)); count != 1 || strings.Contains(e.kubectl(0, "", "get", "releases.healthgate.dev"), "rumour") {
			e.Errorf("%d reports are %s, or its release is on record", count, c.reason)
		}
	}

	e.Log("The same evidence counts in a sound report.")
	write(now, 1)
	bad := l.seeds[0].awaitRelease("rumour", func(r releaseRow) bool { return r.Verdict == "Bad" })
	e.kubectl(0, "", "delete", "seedreport", "healthgate")
	e.awaitRelease("rumour", func(r releaseRow) bool { return r.Verdict == "Bad" && r.Seeds[0].SetAside })
	e.kubectl(0, "", "delete", "releases.healthgate.dev", bad.Name)
	l.seeds[0].awaitReleases(func(rows []releaseRow) bool {
		return !slices.ContainsFunc(rows, func(r releaseRow) bool { return r.Name == bad.Name })
	})
}

func theGardenGoesAway(l landscape) {
	ctx := l.garden.Context()
	first, second := l.withClusters(shortGrace, "abcdef", "ghi")
	shipTo(first[:3], dns("broken-before"))
	shipTo(first[3:4], dns("broken-across"))
	l.garden.block("--image", "registry.example/dns:blocked", "it loses data")
	spare := second[2]
	spare.awaitAnswer(knownBad, "", spare.trying(dns("blocked")))
	spare.awaitRelease("broken-before", func(r releaseRow) bool { return r.Verdict == "Bad" })
	spare.awaitRelease("broken-across", func(r releaseRow) bool { return r.Broken == 1 })

	l.StopGarden()
	spare.must(spare.RestartHealthgate(ctx))
	shipTo([]env{first[4], second[0]}, dns("broken-across"))
	for _, seed := range l.seeds {
		seed.expectText(seed.awaitPolicyCondition(v1alpha1.ConditionGardenConnected, "Unreachable"), "goes on alone")
		seed.expectText(seed.metricsPage(), "healthgate_garden_connected 0")
	}
	spare.expectTable(1, "BLOCKED IN THE GARDEN", "note: The garden cannot be read")
	for _, tag := range []string{"broken-before", "blocked"} {
		spare.expect(spare.trying(dns(tag))(), knownBad, "")
	}
	first[5].awaitRelease("broken-across", func(r releaseRow) bool { return r.Broken == 2 })
	spare.expectAdmitted(spare.trying(dns("broken-across"))())

	l.garden.must(l.StartGarden(ctx))
	for _, c := range []env{first[5], spare} {
		c.awaitRelease("broken-across", func(r releaseRow) bool {
			spare.expect(spare.trying(dns("broken-before"))(), knownBad, "")
			return r.Verdict == "Bad" && r.Broken == 3
		})
		c.awaitAnswer(knownBad, "", c.trying(dns("broken-across")))
		c.awaitPolicyCondition(v1alpha1.ConditionGardenConnected, "Connected")
	}
	l.garden.awaitRelease("broken-before", func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
}
