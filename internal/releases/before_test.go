package releases

import (
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func TestWhatRanBeforeIsOfTheSameWorkloadAndRepository(t *testing.T) {
	stamp := v1alpha1.Rollout{Left: []v1alpha1.Release{
		{To: "Deployment/a/dns", Image: "registry.example:5000/proxy:1"},
		{To: "Deployment/a/dns", Image: "registry.example:5000/dns:2@sha256:ab"},
		{To: "Deployment/a/dns", Configuration: "0123"},
		{To: "Deployment/a/dns", Image: "registry.example:5000/dns"},
		{To: "Deployment/a/api", Image: "old-name:1"},
		{To: "pool-a", Image: "linux:1"},
		{To: "pool-b", Image: "linux:1"},
	}, Brought: []v1alpha1.Release{{To: "Deployment/a/api", Image: "new-name:1"}}}
	for _, c := range [][3]string{
		{"Deployment/dns", "registry.example:5000/dns:3", "registry.example:5000/dns:2@sha256:ab registry.example:5000/dns"},
		{"Deployment/api", "new-name:1", "old-name:1"},
		{"Deployment/api", "from-an-earlier-rollout:2", ""},
		{"Deployment/web", "web:2", ""},
		{"Deployment/dns", "", ""},
		{"", "linux:2", "linux:1"},
	} {
		if got := strings.Join(RanBefore(stamp, c[0], c[1]), " "); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}
