//go:build long

package e2e

import (
	"slices"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/test/fixture"
)

func TestAnImageThatBreaksOneProviderIsHeldOnlyThere(t *testing.T) {
	e := onShared(t, shortGrace)
	on := func(provider string) []env {
		clusters := e.clusters(4, dns("1"))
		for _, c := range clusters {
			shoot := fixture.Shoot("garden-"+c.ns, "a")
			shoot.Spec.Provider.Type = provider
			c.describe(shoot)
		}
		return clusters
	}
	sound, affected := on("sound"), on("affected")
	shipTo(slices.Concat(sound[:3], affected[:3]), dns("2"))
	awaitHealthy(affected[:3])
	setWorking(affected[:3], false)

	e.awaitRelease("2", func(r releaseRow) bool {
		return r.Verdict == "Bad" && r.Proven == 3 && slices.Equal(r.HeldIn, []v1alpha1.Segment{{Provider: "affected"}})
	})
	e.awaitAnswer(knownBad, "", affected[3].trying(dns("2")))
	e.awaitAnswer("", "", sound[3].trying(dns("2")))
}

func TestOneProjectsClustersCannotHoldAnImageForAll(t *testing.T) {
	e := onShared(t, shortGrace)
	clusters := e.clusters(4, dns("1"))
	for _, c := range clusters[:3] {
		c.describe(fixture.Shoot("garden-one", c.ns))
	}
	shipTo(clusters[:3], dns("broken"))
	if r := e.awaitRelease("broken", func(r releaseRow) bool { return r.Broken == 3 }); r.Verdict != "Unproven" {
		t.Errorf("want Unproven, got %+v", r)
	}
	e.expectAdmitted(clusters[3].trying(dns("broken"))())
}

func TestAMachineImageThatBreaksOneKindOfShootIsHeldOnlyThere(t *testing.T) {
	e := onShared(t, shortGrace)
	for _, c := range []struct {
		version string
		segment v1alpha1.Segment
		change  func(*gardencorev1beta1.Shoot)
	}{
		{"2.1.0", v1alpha1.Segment{Kubernetes: "1.35"}, func(s *gardencorev1beta1.Shoot) { s.Spec.Kubernetes.Version = fixture.NextMinor }},
		{"2.2.0", v1alpha1.Segment{Architecture: "arm64"}, func(s *gardencorev1beta1.Shoot) {
			for i := range s.Spec.Provider.Workers {
				s.Spec.Provider.Workers[i].Machine.Architecture = new("arm64")
			}
		}},
	} {
		sound, affected := e.tenants(4), e.tenants(4, c.change)
		e.upgrade(sound[:3], c.version)
		e.upgrade(affected[:3], c.version, nodesFail)
		e.awaitRelease(c.version, func(r releaseRow) bool {
			return r.Verdict == "Bad" && slices.Equal(r.HeldIn, []v1alpha1.Segment{c.segment})
		})
		e.awaitAnswer(knownBad, "", e.tryingOn(affected[3], toImage(c.version)))
		e.awaitAnswer("", "", e.tryingOn(sound[3], toImage(c.version)))
	}
}
