package preflight

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
)

var reportedAt = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func reportedShoot(i int) types.NamespacedName {
	return types.NamespacedName{Namespace: "garden-demo", Name: fmt.Sprint("shoot-", i)}
}

// resultWithRisks has that many risks of each rule, all with the same text.
func resultWithRisks(shoot, perRule int, text string) Result {
	result := Result{Shoot: HashOf(reportedShoot(shoot)), To: 35}
	for _, id := range InsideRules() {
		result.Risks = append(result.Risks, slices.Repeat([]Risk{{Rule: id, Object: text, Field: text, Message: text}}, perRule)...)
	}
	return result
}

// asTheGardenReadsIt sends a report through JSON.
func asTheGardenReadsIt(t *testing.T, report *releasesv1alpha1.PreflightReport) *Results {
	t.Helper()
	var decoded releasesv1alpha1.SeedReportSpec
	encoded, err := json.Marshal(releasesv1alpha1.SeedReportSpec{RenewTime: metav1.NewTime(reportedAt), Preflight: report})
	if err != nil || json.Unmarshal(encoded, &decoded) != nil {
		t.Fatalf("the report does not survive JSON: %v", err)
	}
	return ResultsIn(&decoded)
}

func TestAReportedResultIsMendedAndBounded(t *testing.T) {
	pools := strings.Fields(strings.Repeat("pool ", 30))
	for name, c := range map[string]struct {
		risk, want Risk
		abridged   bool
	}{
		"a plain one":        {Risk{Message: "a b.", Pools: pools[:2]}, Risk{Message: "a b.", Pools: pools[:2]}, false},
		"control characters": {Risk{Message: "a\n\x1b[2Jb", Object: "c\u0085d", Field: "\x00e"}, Risk{Message: "a [2Jb", Object: "c d", Field: "e"}, false},
		"invalid UTF-8":      {Risk{Message: "a" + strings.Repeat("\xff", 900)}, Risk{Message: "a?"}, false},
		"a long object":      {Risk{Object: strings.Repeat("x", 5000)}, Risk{Object: strings.Repeat("x", 997) + "..."}, true},
		"many pools":         {Risk{Pools: pools}, Risk{Unproven: true}, true},
	} {
		got := NewReport([]Result{{Risks: []Risk{c.risk}}}, time.Minute).Shoots
		if diff := cmp.Diff([]Result{{Risks: []Risk{c.want}, Abridged: c.abridged}}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnAbridgedResultKeepsARiskOnEachPool(t *testing.T) {
	for pools, want := range map[string]string{
		"a a a a a a b":   "0 1 2 3 6",
		"a a a a a a,b ,": "0 1 2 5 6",
		"a b c d e f":     "0 1 2 3 4",
		"a a b":           "0 1 2",
	} {
		var whole Result
		for i, names := range strings.Fields(pools) {
			whole.Risks = append(whole.Risks, Risk{Message: fmt.Sprint(i), Pools: strings.FieldsFunc(names, func(r rune) bool { return r == ',' })})
		}
		var got []string
		kept := details[0].abridge(whole)
		for _, risk := range kept.Risks {
			got = append(got, risk.Message)
		}
		if strings.Join(got, " ") != want || kept.Abridged != (len(got) < len(whole.Risks)) || kept.PlacementsAbridged {
			t.Errorf("%s: got %+v", pools, kept)
		}
	}
}

func TestPlacementsThatAreLeftOutAreNoRisks(t *testing.T) {
	for count, want := range map[int]bool{20: false, 21: true} {
		whole := Result{Placements: slices.Repeat([]releasesv1alpha1.Placement{{Workload: strings.Repeat("x", 300)}}, count)}
		if got := details[0].abridge(details[0].abridge(whole)); got.Abridged || got.PlacementsAbridged != want {
			t.Errorf("%d placements: abridged %t, and in its placements %t", count, got.Abridged, got.PlacementsAbridged)
		}
	}
}

func TestOneTenantsFindingsDisplaceOnlyItsOwnInAReport(t *testing.T) {
	const modest, shoots = 50, 250
	var results []Result
	for i := range shoots {
		if i < modest {
			results = append(results, resultWithRisks(i, 1, "a short text"))
		} else {
			results = append(results, resultWithRisks(i, 9, strings.Repeat("x", 3000)))
		}
	}
	read := asTheGardenReadsIt(t, NewReport(results, time.Minute))
	for i := range shoots {
		got, _ := read.Of(reportedShoot(i), reportedAt)
		if i < modest && !cmp.Equal(got, results[i]) || got.Abridged != (i >= modest) || len(got.Risks) < len(InsideRules()) {
			t.Fatalf("shoot %d has %+v", i, got)
		}
	}
}

func TestAnyResultsMakeAReportThatTheGardenAccepts(t *testing.T) {
	pieces := []string{"a", " ", "\n", "\x00", "\u0085", "\xff", "<", "\"", "é", "\u2028", "世"}
	abridged, omitted := false, false
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		longest := []int{3, 40, 1200}[random.IntN(3)]
		text := func() string {
			return strings.Repeat(pieces[random.IntN(len(pieces))]+pieces[random.IntN(len(pieces))], random.IntN(longest))
		}
		results := make([]Result, []int{0, 1, 40, 700}[random.IntN(4)])
		for i := range results {
			results[i] = resultWithRisks(i, random.IntN(1+min(7, 1500/len(results))), text())
			for j := range results[i].Risks {
				results[i].Risks[j].Pools = slices.Repeat([]string{"pool"}, random.IntN(25))
			}
			results[i].Placements = slices.Repeat([]releasesv1alpha1.Placement{{Workload: text(), Selectors: []string{text()}}}, random.IntN(3))
			if random.IntN(10) == 0 {
				results[i].Unknown = text()
			}
		}

		report := NewReport(results, time.Minute)
		read := asTheGardenReadsIt(t, report)
		if read.defect != "" || sizeOf(report) > mostReportBytes || len(report.Shoots)+int(report.Omitted) != len(results) {
			t.Fatalf("seed %d: %d of %d results, %d omitted, %d bytes, and the defect %q", seed, len(report.Shoots), len(results), report.Omitted, sizeOf(report), read.defect)
		}
		if slices.Reverse(results); !cmp.Equal(NewReport(results, time.Minute), report) {
			t.Errorf("seed %d: the report depends on the order of the results", seed)
		}
		if again := NewReport(read.report.Shoots, time.Minute); !cmp.Equal(again.Shoots, read.report.Shoots) {
			t.Errorf("seed %d: a leader that inherits the report would change it", seed)
		}
		abridged = abridged || slices.ContainsFunc(report.Shoots, func(r Result) bool { return r.Abridged })
		omitted = omitted || report.Omitted > 0
	}
	if !abridged || !omitted {
		t.Errorf("no report has reached its bounds: abridged %t, omitted %t", abridged, omitted)
	}
}
