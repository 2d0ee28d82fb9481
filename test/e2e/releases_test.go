package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const knownBad = "known-bad-release"

var shortGrace = v1alpha1.PolicySpec{GracePeriod: &metav1.Duration{Duration: 2 * time.Second}}

// inBatches rolls out to three clusters at a time, waits for their outcome, and returns how many were admitted.
func inBatches[T any](e env, fleet []T, tag string, rollOut func(T) *outcome) (admitted int) {
	e.Helper()
	for batch := range slices.Chunk(fleet, 3) {
		before := admitted
		for _, c := range batch {
			if o := rollOut(c); o.denial == "" {
				admitted++
			} else if e.expect(o, knownBad, ""); strings.Contains(strings.SplitN(o.denial, "\n", 2)[0], "shoot--") {
				e.Errorf("the denial names a cluster: %s", o.denial)
			}
		}
		if admitted > before {
			e.awaitRelease(tag, func(r releaseRow) bool { return r.Proven+r.Broken == admitted })
		}
	}
	return admitted
}

func TestAReleaseThatBreaksThreeClustersIsDeniedInTheFourth(t *testing.T) {
	e := onShared(t, shortGrace)
	clusters := e.clusters(4, dns("1"))
	if admitted := inBatches(e, clusters, "broken", func(c env) *outcome { return c.rollOut(c.deployment("dns", "broken")) }); admitted != 3 {
		t.Fatalf("it reached %d clusters", admitted)
	}
	bad := e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
	e.kubectl(1, "", "healthgate", "releases")
	table := strings.Join(strings.Fields(e.kubectl(0, "", "get", "releases.healthgate.dev", bad.Name)), " ")
	e.expectText(table, "NAME VERDICT PROVEN PENDING BROKEN RELEASE", bad.Name+" Bad 0 0 3 registry.example/dns:broken")
	e.awaitBadInSummary(bad.Name)
	shipTo(clusters[:1], dns("fixed"))

	t.Log("Deleting the Release forgets it, although two clusters still run it.")
	e.kubectl(0, "", "delete", "releases.healthgate.dev", bad.Name)
	e.awaitGracePeriod()
	e.awaitAnswer("", "", clusters[3].trying(dns("broken")))
	e.kubectl(0, "", "healthgate", "releases")
}

func TestAnUpdateDoesNotEraseTheEvidenceOfTheOneJustBefore(t *testing.T) {
	e := onShared(t, longGrace)
	both := func(dnsTag, apiTag string) payload {
		return func(c env) []string { return []string{c.deployment("dns", dnsTag), c.deployment("api", apiTag)} }
	}
	clusters := e.clusters(3, both("1", "1"))
	for _, c := range clusters {
		shipTo([]env{c}, both("broken", "1"))
		shipTo([]env{c}, both("broken", "2"))
	}
	e.awaitRelease("broken", func(r releaseRow) bool { return r.Pending == 3 })

	e.must(e.SetPolicy(t.Context(), shortGrace))
	e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
	e.awaitRelease("2", func(r releaseRow) bool { return r.Verdict == "Proven" && r.Broken == 0 })
}

func TestWithDefaultSettingsTheThirdCrashHoldsTheFourthCluster(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	clusters := e.clusters(4, dns("1"))
	first, fourth := clusters[:3], clusters[3]

	for _, fault := range []struct{ tag, reason string }{{"broken", "CrashLoopBackOff"}, {"missing", "ImagePullBackOff"}} {
		shipTo(first, dns(fault.tag))
		for _, c := range first {
			c.awaitWaitingPod(fault.reason)
		}
		since := time.Now()
		o := e.awaitAnswer(knownBad, "", fourth.trying(dns(fault.tag)))
		t.Logf("The first denial came %s after the third %s.", time.Since(since).Round(time.Second/100), fault.reason)
		e.expectText(strings.ToLower(o.denial), "retry")
		e.awaitRelease(fault.tag, func(r releaseRow) bool { return r.Verdict == "Failing" && r.Crashing == 3 && r.Broken == 0 })
		if fault.tag == "broken" {
			e.kubectl(1, "", "healthgate", "releases") // No release is Bad yet.
		}

		t.Log("A rollback in mid-crash does not take the evidence away.")
		shipTo(first, dns("1"))
		e.awaitRelease(fault.tag, func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 })
		e.expect(fourth.trying(dns(fault.tag))(), knownBad, "")
		awaitHealthy(first)
	}
}

func TestFailingLiftsWhenThePodsRecover(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	clusters := e.clusters(4, dns("1"))
	first, fourth := clusters[:3], clusters[3]
	shipTo(first, dns("2"))
	awaitHealthy(first)

	setWorking(first[:2], false)
	e.awaitRelease("2", func(r releaseRow) bool { return r.Crashing == 2 })
	e.expectAdmitted(fourth.trying(dns("2"))())
	setWorking(first[2:], false)
	e.awaitAnswer(knownBad, "", fourth.trying(dns("2")))

	setWorking(first, true)
	e.awaitRelease("2", func(r releaseRow) bool { return r.Verdict == "Unproven" && r.Crashing+r.Broken == 0 })
	e.awaitAnswer("", "", fourth.trying(dns("2")))
}

func TestAProvenReleaseTurnsBadIfItsClustersFailLater(t *testing.T) {
	e := onShared(t, shortGrace)
	clusters := e.clusters(4, dns("1"))
	shipTo(clusters[:3], dns("2"))
	e.awaitRelease("2", func(r releaseRow) bool { return r.Verdict == "Proven" && r.Proven == 3 })

	setWorking(clusters[:3], false)
	e.awaitRelease("2", func(r releaseRow) bool { return r.Verdict == "Bad" && r.Broken == 3 && r.Proven == 0 })
	e.awaitAnswer(knownBad, "", clusters[3].trying(dns("2")))
}
