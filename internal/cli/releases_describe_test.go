package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const describedRelease = "addon-0a1b2c3d4e"

func TestDescribeSaysWhatItLeavesOut(t *testing.T) {
	const last = "  lastRollout: \"2026-03-01T11:59:00Z\"\n"
	describe := func(api *smallAPI) string { return api.run(exitNegative, "releases", "describe", describedRelease) }
	expectWords(t, describe(newSmallAPI(t, incident(last, last+"  archive: {unlisted: 40, proven: 30, broken: 2}\n"))),
		"This is a sample: 40 more rollouts had no room in the record, of which 30 were proven and 2 broken.")
	expectWords(t, describe(newSmallAPI(t, incident(last, last+"  shared: {verdict: Bad, counts: {broken: 9}}\n"))), "9 broken", "only this seed's clusters are listed")

	var many strings.Builder
	for i := range 30 {
		fmt.Fprintf(&many, "  - {object: n%d/addon, at: \"2026-03-01T11:00:00Z\", outcome: Broken}\n", i)
	}
	expectWords(t, describe(newSmallAPI(t, incident("  rollouts:\n", "  rollouts:\n"+many.String()))), "the first 25 of 32 that fail", "Broken n29 addon")

	api := newSmallAPI(t, incident("metadata: {name: default}", "metadata: {name: default}\nstatus: {releases: [{name: "+describedRelease+", verdict: Bad, counts: {broken: 3}}]}"))
	expectWords(t, api.run(exitBadInput, "releases", "describe", "nothing"), `there is no release "nothing"`)
	api.forbid("managedresources")
	expectWords(t, describe(api), "its pods crash or cannot pull; the ManagedResource could not be read: the API server answered 403")
	api.forbid("releases")
	expectWords(t, describe(api), "this is the policy's summary", "3 broken")
	expectWords(t, api.run(exitBadInput, "releases", "describe", "nothing"), "forbidden")
}

func TestDescribeInTheGardenHasOnlyHashes(t *testing.T) {
	const id = "managedResource: addon, workload: Deployment/dns, image: 'dns:2'"
	report := func(seed, releases string) string {
		return fmt.Sprintf("{apiVersion: healthgate.dev/v1alpha1, kind: SeedReport, metadata: {name: healthgate, namespace: seed-%s}, spec: {releases: %s}}", seed, releases)
	}
	api := newSmallAPI(t, `{apiVersion: healthgate.dev/v1alpha1, kind: Release, metadata: {name: r}, spec: {`+id+`}, status: {verdict: Unproven, counts: {},
  shared: {verdict: Bad, counts: {broken: 3}, seeds: [
    {name: north, verdict: Unproven, counts: {broken: 2}}, {name: south, verdict: Unproven, counts: {broken: 1}, setAside: true}, {name: west, verdict: Unproven}]}}}`,
		report("north", `[{image: other, rollouts: [{object: cccccccccc}]},
  {`+id+`, sampled: true, rollouts: [{object: aaaaaaaaaa, project: bbbbbbbbbb, at: "2026-03-01T11:00:00Z", outcome: Broken, crashing: true}]}]`),
		report("south", `[{`+id+`, rollouts: [{object: dddddddddd}]}]`), report("west", "[]"))
	expectWords(t, api.run(exitNegative, "releases", "describe", "r"), "only by hashes", "Only a sample is reported by north", "No current report of south and west",
		"south Unproven 0 0 1 (from an earlier report)", "Broken north aaaaaaaaaa bbbbbbbbbb 60m its pods crash", "!cccccccccc", "!dddddddddd", "!RAN BEFORE")
	api.forbid("seedreports")
	expectWords(t, api.run(exitNegative, "releases", "describe", "r"), "You may not read the SeedReport of north and west", "north Unproven 0 0 2")
}

func TestTheBarKeepsItsWidthAndHidesNoOutcome(t *testing.T) {
	for counts, want := range map[v1alpha1.ReleaseCounts]string{
		{}:                                    "[                              ]",
		{Proven: 1}:                           "[##############################]",
		{Proven: 1, Broken: 1, Pending: 1}:    "[##########xxxxxxxxxx..........]",
		{Proven: 1000, Broken: 1, Pending: 1}: "[############################x.]",
		{Broken: 3, Pending: 4}:               "[xxxxxxxxxxxx..................]",
	} {
		if got := (&options{}).progressBar(counts); !strings.HasPrefix(got, want) {
			t.Errorf("%+v: %s", counts, got)
		}
	}
}
