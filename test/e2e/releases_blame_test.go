package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/test/fixture"
)

func TestClustersCreatedOnAReleaseNeitherExcuseNorCondemnIt(t *testing.T) {
	e := onShared(t, longGrace)
	clusters := e.clusters(4, dns("1"))
	shipTo(clusters[:2], dns("broken"))
	for _, c := range []env{e.in(t), e.in(t)} {
		e.expectAdmitted(c.create(dns("broken")(c)...))
		c.awaitWaitingPod("CrashLoopBackOff")
	}
	e.must(e.SetPolicy(t.Context(), shortGrace))
	e.awaitRelease("broken", func(r releaseRow) bool { return r.Broken >= 2 && r.Pending == 0 })

	t.Log("Four clusters crash, but only two have worked before.")
	shipTo(clusters[2:3], dns("broken"))
	if r := e.awaitRelease("broken", func(r releaseRow) bool { return r.Broken >= 3 && r.Pending == 0 && r.Verdict != "Unproven" }); r.Verdict != "Bad" {
		t.Fatalf("want Bad, got %+v", r)
	}
	e.awaitAnswer(knownBad, "", clusters[3].trying(dns("broken")))

	t.Log("A new cluster has nothing to fall back on, so it is only warned.")
	e.expect(e.create(dns("broken")(e)...), "", knownBad)
}

func TestTwoBrokenTagsDoNotExcuseEachOther(t *testing.T) {
	e := onShared(t, longGrace)
	clusters := e.clusters(7, dns("1"))
	tags := []string{"broken-a", "broken-b"}
	for i, c := range clusters[:6] {
		shipTo([]env{c}, dns(tags[i%2]))
	}
	for _, c := range clusters[:6] {
		c.awaitWaitingPod("CrashLoopBackOff")
	}
	setWorking(clusters[:6], false) // The old pods go too, so that each cluster is down.

	e.must(e.SetPolicy(t.Context(), shortGrace))
	for _, tag := range tags {
		if r := e.awaitRelease(tag, func(r releaseRow) bool { return r.Broken == 3 }); r.Verdict != "Bad" {
			t.Fatalf("want Bad, got %+v", r)
		}
		e.awaitAnswer(knownBad, "", clusters[6].trying(dns(tag)))
	}
}

func TestAnImageIsNotBlamedForAMissingServiceAccount(t *testing.T) {
	e := onShared(t, shortGrace)
	clusters := e.clusters(4, dns("1"))
	incomplete := dns("2", "serviceAccountName: dns")
	for _, c := range clusters[:3] {
		c.expect(c.rollOut(incomplete(c)...), "", "reference-broken")
	}
	for _, c := range clusters[:3] {
		c.awaitDeployment("dns", health.Unhealthy)
	}
	e.awaitGracePeriod()
	e.expectUnblamed("2")

	shipTo(clusters, func(c env) []string { return append(incomplete(c), manifest("v1", "ServiceAccount", c.ns, "dns", "")) })
	awaitHealthy(clusters[3:])
}

func TestASoundSidecarIsNotBlamedForItsNeighbour(t *testing.T) {
	e := onShared(t, shortGrace)
	withSidecar := func(main, sidecar string) payload {
		return func(c env) []string {
			// With the old pods gone, the whole Deployment is unhealthy.
			return []string{dns(main, "- name: proxy", "  image: registry.example/proxy:"+sidecar)(c)[0] + "  strategy: {type: Recreate}\n"}
		}
	}
	clusters := e.clusters(4, withSidecar("1", "1"))
	shipTo(clusters[:3], withSidecar("broken", "2"))
	e.awaitRelease("broken", func(r releaseRow) bool { return r.Verdict == "Bad" })
	e.expectUnblamed("2")

	fourth := clusters[3]
	e.awaitAnswer(knownBad, "", fourth.trying(withSidecar("broken", "1")))
	e.expectAdmitted(fourth.trying(withSidecar("fixed", "2"))())
}

// configured mounts a ConfigMap that is named after its content, which differs between clusters.
func configured(tag, argument string) payload {
	return func(c env) []string {
		name := fixture.Secret(c.ns, "dns", c.ns, argument).Name
		return append(
			dns(tag, "  args: [--cluster="+c.ns+", --forward="+argument+"]", "volumes: [{name: config, configMap: {name: "+name+"}}]")(c),
			manifest("v1", "ConfigMap", c.ns, name, fmt.Sprintf("immutable: true\ndata: {zone: %s, forward: %s}", c.ns, argument)))
	}
}

func isBadConfiguration(r releaseRow) bool { return r.Configuration != "" && r.Verdict == "Bad" }

func TestABrokenArgumentIsHeldAndNeverShown(t *testing.T) {
	const sound, broken = "sound-s3cr3t", "broken-s3cr3t"
	e := onShared(t, shortGrace)
	clusters := e.clusters(4, configured("1", sound))
	shipTo(clusters[:3], configured("1", broken))
	bad := e.awaitRow(isBadConfiguration)
	e.expectText(bad.Fields, "args")

	o := e.awaitAnswer(knownBad, "", clusters[3].trying(configured("1", broken)))
	e.expectText(o.denial, bad.Name, "args")
	e.awaitBadInSummary(bad.Name)
	stored := e.kubectl(0, "", "get", "releases.healthgate.dev,healthgatepolicies,managedresources,events", "--all-namespaces", "-o", "yaml")
	for _, shown := range []string{o.text(), e.kubectl(1, "", "healthgate", "releases"), stored} {
		if strings.Contains(shown, "s3cr3t") {
			t.Errorf("the value is in:\n%s", shown)
		}
	}

	t.Log("Another value passes, and so does the revert.")
	e.expectAdmitted(clusters[3].trying(configured("1", "other"))())
	shipTo(clusters[:3], configured("1", sound))
	awaitHealthy(clusters[:3])
}

func TestAnImageAndAConfigurationThatFailedTogetherAreHeldOnlyTogether(t *testing.T) {
	e := onShared(t, shortGrace)
	clusters := e.clusters(4, configured("1", "sound"))
	shipTo(clusters[:3], configured("2", "broken"))
	configuration := e.awaitRow(func(r releaseRow) bool { return isBadConfiguration(r) && len(r.With) > 0 })
	image := e.awaitRelease("2", func(r releaseRow) bool { return r.Verdict == "Bad" && len(r.With) > 0 })
	if !slices.Equal(image.With, []string{configuration.Name}) || !slices.Equal(configuration.With, []string{image.Name}) {
		t.Errorf("they do not name each other: %+v and %+v", image, configuration)
	}

	fourth := clusters[3]
	e.awaitAnswer(knownBad, "", fourth.trying(configured("2", "broken")))
	e.awaitAnswer("", knownBad, fourth.trying(configured("2", "sound")))
	e.awaitAnswer("", knownBad, fourth.trying(configured("1", "broken")))
}
