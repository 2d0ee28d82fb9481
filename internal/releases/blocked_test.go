package releases_test

import (
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/releases"
)

func TestWhatAnEntryBlocks(t *testing.T) {
	const image = "example.com:5000/team/dns:1.2@sha256:abc"
	for pattern, want := range map[string]bool{
		image: true, "example.com:5000/team/dns:1.2": true, "sha256:abc": true, "mirror.example/dns@sha256:abc": true,
		"*/dns:1.*": true, "example.com:5000/*": true, "*/dns:*@sha256:a*": true,

		"example.com:5000/team/dns:1": false, "example.com:5000/team/dns": false, "dns:1.2": false, "sha256:ab": false,
		"example.com:5000/team/dns:1.2@sha256:def": false, "*/dns:1?2": false, "*/dns:[1].2": false, `*\`: false,
	} {
		settings := v1alpha1.Releases{Blocked: &v1alpha1.Blocks{{Image: pattern}}}
		if got := releases.BlockOf(settings, v1alpha1.ReleaseID{Image: image}) != nil; got != want {
			t.Errorf("%s: got %t", pattern, got)
		}
	}
	everyImage := v1alpha1.Releases{Blocked: &v1alpha1.Blocks{{Image: "*"}}}
	for _, id := range []v1alpha1.ReleaseID{{Kubernetes: "1.34.1"}, {Configuration: "abc"}} {
		if releases.BlockOf(everyImage, id) != nil {
			t.Errorf("a pattern for images blocks %+v", id)
		}
	}
}
