package e2e

import (
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

func (e env) block(flag, value, reason string) {
	e.Helper()
	e.kubectl(0, "", "healthgate", "releases", "block", flag, value, "--reason", reason)
	e.expectText(e.kubectl(0, "", "get", "healthgatepolicy/default", "-o", "jsonpath={.spec.releases.blocked}"), value, reason)
}

func TestAnImageIsBlockedByTagDigestOrPattern(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	c := e.clusters(1, dns("1"))[0]
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for _, block := range []struct{ reference, held, free string }{
		{"registry.example/dns:2", "2", "2.1"},
		{"registry.example/dns" + digest, "3" + digest, "3"},
		{"registry.example/*:4.*", "4.1", "41"},
	} {
		e.block("--image", block.reference, "it loses data")
		e.expectText(e.awaitAnswer(knownBad, "", c.trying(dns(block.held))).denial, "it loses data")
		e.expectAdmitted(c.trying(dns(block.free))())
		created := e.in(t)
		e.expect(created.create(dns(block.held)(created)...), "", knownBad)

		e.kubectl(0, "", "healthgate", "releases", "unblock", "--image", block.reference)
		e.awaitAnswer("", "", c.trying(dns(block.held)))
	}

	t.Log("An entry for one provider matches no container image, and the command says so.")
	block := []string{"healthgate", "releases", "block", "--image", "registry.example/dns:6", "--reason", "it is slow"}
	e.expectText(e.kubectl(0, "", append(block, "--provider", "demo")...), "only a machine image is blocked")
	e.block("--image", "registry.example/dns:7", "it is slower")
	e.awaitAnswer(knownBad, "", c.trying(dns("7")))
	e.expectAdmitted(c.trying(dns("6"))())
	if output := e.kubectl(0, "", block...); strings.Contains(output, "Warning") {
		t.Errorf("an entry for all providers got a warning:\n%s", output)
	}
	e.awaitAnswer(knownBad, "", c.trying(dns("6")))

	t.Log("A rollback to a blocked image only warns.")
	shipTo([]env{c}, dns("5"))
	e.block("--image", "registry.example/dns:1", "it has a flaw")
	e.expectText(e.awaitAnswer("", knownBad, c.trying(dns("1"))).text(), "it has a flaw")
}

func TestAShootsVersionsAreBlockedByHand(t *testing.T) {
	e := onShared(t, v1alpha1.PolicySpec{})
	shoot := e.tenants(1)[0]
	e.block("--kubernetes", fixture.NextMinor, "the network plugin is not ready")
	e.block("--image", "linux:"+fixture.NextImage, "its kernel hangs")
	e.expectText(e.awaitAnswer(knownBad, "", e.tryingOn(shoot, toImage(fixture.NextImage))).denial, "its kernel hangs")
	e.expectText(e.awaitAnswer(knownBad, "", e.tryingOn(shoot, minorUpgrade)).denial, "the network plugin is not ready")
	e.expect(e.createShootOn(fixture.NextImage), "", knownBad)

	e.kubectl(0, "", "healthgate", "releases", "unblock", "--kubernetes", fixture.NextMinor)
	e.awaitAnswer("", "", e.tryingOn(shoot, minorUpgrade))
	e.expect(e.tryingOn(shoot, toImage(fixture.NextImage))(), knownBad, "")
}
