package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/acceptance"
	"github.com/healthgate/healthgate/internal/policy"
)

func TestTheStagesShowWhereEachVersionStands(t *testing.T) {
	var stored v1alpha1.HealthGatePolicy
	if err := yaml.UnmarshalStrict([]byte(`
spec:
  releases:
    maxWait: 240h
    stages:
    - {name: early, purposes: [evaluation], soak: 48h}
    - {name: late, weekdays: [Monday]}
status:
  versions:
  - {provider: a, kubernetes: 1.9.1, offered: "2026-01-01T00:00:00Z"}
  - {provider: a, kubernetes: 1.9.2, offered: "2026-01-02T00:00:00Z", stages: [{name: early, projects: 1, broken: [{object: a/a}]}]}
  - {provider: a, image: "linux:1", offered: "2026-02-25T00:00:00Z", stages: [{name: early, projects: 20, soaked: 48h, broken: [{object: a/a}]}]}
  - {provider: a, image: "linux:2", offered: "2026-02-26T00:00:00Z", stages: [{name: early, projects: 4, broken: [{object: a/a}]}]}
  - {provider: a, image: "linux:3", offered: "2026-02-27T00:00:00Z", stages: [{name: early, projects: 4, soaked: 24h, soakingSince: "2026-03-01T06:00:00Z"}]}
  - {provider: b, image: "linux:3", offered: "2026-02-27T00:00:00Z"}
`), &stored); err != nil {
		t.Fatal(err)
	}
	printed := func(asJSON bool, current *policy.Policy) string {
		var out strings.Builder
		o := &options{now: acceptance.Now, asJSON: asJSON}
		o.Out = &out
		o.printStages(current)
		return out.String()
	}
	const want = `
VERSION            PROVIDER   EARLY                          LATE                        MAX WAIT ENDS
linux:3            a          open                           from 2026-03-02T06:00:00Z   2026-03-09T00:00:00Z
linux:3            b          open                           waits for early             2026-03-09T00:00:00Z
linux:2            a          open, broke 1 of 4 projects    stopped                     2026-03-08T00:00:00Z
linux:1            a          open, broke 1 of 20 projects   not today                   2026-03-07T00:00:00Z
Kubernetes 1.9.2   a          open, broke 1 of 1 projects    open by maxWait             2026-01-12T00:00:00Z
`
	if diff := cmp.Diff(want, printed(false, policy.InForce(&stored))); diff != "" {
		t.Error(diff)
	}
	if got := printed(true, policy.InForce(&stored)) + printed(false, policy.InForce(nil)); got != "" {
		t.Errorf("as JSON, or without stages, it prints %q", got)
	}
}
