package policy

import (
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

func withFirstStage(stage string) string {
	return "releases: {maxWait: 48h, stages: [{" + stage + "}, {name: z}]}"
}

func TestWhatIsWrongWithStagesIsNamed(t *testing.T) {
	compiled(t, "releases: {stages: []}")
	compiled(t, withFirstStage("name: a, purposes: [testing], labels: {example.com/ring: '1'}, soak: 47h, weekdays: [Monday]"))
	for text, want := range map[string]string{
		"releases: {stages: [{name: a}]}":                               "spec.releases.maxWait: Required",
		"releases: {maxWait: 0s, stages: [{name: a}]}":                  "spec.releases.maxWait: Invalid",
		"releases: {maxWait: 48h, stages: [{name: a, soak: 1h}]}":       "the last stage takes no soak",
		"releases: {maxWait: 48h, stages: [{}, {}, {}, {}, {}, {}]}":    "must have at most 5",
		withFirstStage("name: a, purposes: [testing], soak: 48h"):       "longer than all soaks together, which is 48h",
		withFirstStage("name: a, purposes: [testing], soak: -1h"):       "stages[0].soak",
		withFirstStage("name: z, purposes: [testing]"):                  "stages[1].name: Duplicate",
		withFirstStage("name: a"):                                       "only the last stage may select every Shoot",
		withFirstStage("name: A a, purposes: [testing]"):                "stages[0].name",
		withFirstStage("name: a, purposes: [prod]"):                     `"production"`,
		withFirstStage("name: a, purposes: [testing], weekdays: [Mon]"): `"Monday"`,
		withFirstStage("name: a, purposes: [testing], weekdays: []"):    "name at least one",
		withFirstStage("name: a, labels: {a ring: '1'}"):                `stages[0].labels: Invalid value: "a ring"`,
		withFirstStage("name: a, labels: {ring: '1, 2'}, soak: 0s"):     `stages[0].labels: Invalid value: "1, 2"`,
	} {
		if _, errs := Compile(specOf(t, text)); errs == nil || !strings.Contains(errs.ToAggregate().Error(), want) {
			t.Errorf("%s: got %v", text, errs)
		}
	}
}

func TestBadStagesDoNotDefeatTheKillSwitch(t *testing.T) {
	if got := InForce(&v1alpha1.HealthGatePolicy{Spec: specOf(t, "mode: 'off'\n"+withFirstStage("name: a"))}); got.Mode != v1alpha1.ModeOff {
		t.Errorf("the mode is %s", got.Mode)
	}
}

func TestAReplacedPolicyInheritsItsVersions(t *testing.T) {
	source := &Source{}
	source.Remember(&v1alpha1.HealthGatePolicy{Status: v1alpha1.PolicyStatus{Versions: []v1alpha1.StagedVersion{{}}}})
	if got := InForce(source.Remember(&v1alpha1.HealthGatePolicy{})); len(got.Versions) != 1 {
		t.Errorf("the versions are %+v", got.Versions)
	}
}
