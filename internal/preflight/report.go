package preflight

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/text"
)

// Result is the outcome of one shoot's check, as a seed reports it.
type Result = releasesv1alpha1.PreflightResult

const (
	// mostReportBytes is the share of a SeedReport that is for these results.
	mostReportBytes = 512 << 10
	longestMessage  = 1000
	// StaleAfter is the number of periods for which a result counts.
	StaleAfter = 3
)

// detail is how much of a result is reported.
type detail struct{ risksPerRule, placements, pools, messageBytes, nameBytes int }

// details are in falling order. The first is the most that any result has.
var details = []detail{{5, 20, 20, longestMessage, longestMessage}, {2, 5, 20, longestMessage, longestMessage}, {1, 0, 20, 400, 200}, {1, 0, 3, 60, 20}}

// HashOf stands for a Shoot in a report.
func HashOf(shoot types.NamespacedName) string {
	sum := sha256.Sum256([]byte(shoot.String()))
	return fmt.Sprintf("%x", sum[:10])
}

// Result runs the rules on the shoot with that technical ID. It lacks the Shoot's hash and the dates.
func (u *Upgrade) Result(ctx context.Context, technicalID string) Result {
	// Hiding comes first, since abridging may cut an ID in two.
	return details[0].abridge(withoutTechnicalIDs(Result{To: minor(u.To), Risks: u.Assess(ctx), Placements: u.Placements()}, technicalID))
}

// abridge also mends each text. A tenant chooses much of it, and one that is odd would spoil the whole seed's report.
func (d detail) abridge(whole Result) Result {
	const mostPlacementBytes = 1000
	kept := Result{Shoot: whole.Shoot, To: whole.To, Abridged: whole.Abridged, Dates: whole.Dates}
	line := func(s string, limit int) string {
		mended, isCut := lineOf(s, limit)
		kept.Abridged = kept.Abridged || isCut
		return mended
	}
	kept.Unknown = line(whole.Unknown, d.messageBytes)
	for _, risk := range sample(whole.Risks, d.risksPerRule) {
		risk.Message, risk.Object, risk.Field = line(risk.Message, d.messageBytes), line(risk.Object, d.nameBytes), line(risk.Field, d.nameBytes)
		if len(risk.Pools) > d.pools {
			risk, kept.Abridged = onAnyPool(risk), true
		}
		kept.Risks = append(kept.Risks, risk)
	}
	for _, placement := range whole.Placements {
		if len(kept.Placements) < d.placements && sizeOf(placement) <= mostPlacementBytes {
			placement.Workload, _ = lineOf(placement.Workload, d.nameBytes) // It is judged the same with a shorter name.
			kept.Placements = append(kept.Placements, placement)
		}
	}
	kept.Abridged = kept.Abridged || len(kept.Risks) < len(whole.Risks)
	kept.PlacementsAbridged = whole.PlacementsAbridged || len(kept.Placements) < len(whole.Placements)
	return kept
}

func lineOf(s string, limit int) (_ string, isCut bool) {
	if s = text.OneLine(strings.ToValidUTF8(s, "?")); len(s) > limit {
		return text.Truncate(s, limit-len("...")), true
	}
	return s, false
}

// onAnyPool is for a risk whose pools cannot be reported. The roll of any pool then gets it, and so it must deny none.
func onAnyPool(risk Risk) Risk {
	risk.Pools, risk.Unproven = nil, true
	return risk
}

// sample keeps that many risks of each rule, in their order. An update gets only those on the pools that it drains, so
// the first risk on each pool goes before the second on any.
func sample(risks []Risk, perRule int) (kept []Risk) {
	counts, picked := map[v1alpha1.RuleID]int{}, make([]bool, len(risks))
	pick := func(i int) {
		if rule := risks[i].Rule; !picked[i] && counts[rule] < perRule {
			counts[rule], picked[i] = counts[rule]+1, true
		}
	}
	type rulePool struct {
		rule v1alpha1.RuleID
		pool string
	}
	seen := map[rulePool]bool{}
	for i, risk := range risks {
		pools := risk.Pools
		if len(pools) == 0 {
			pools = []string{""}
		}
		for _, pool := range pools {
			if key := (rulePool{risk.Rule, pool}); !seen[key] {
				seen[key] = true
				pick(i)
			}
		}
	}
	for i, risk := range risks {
		if pick(i); picked[i] {
			kept = append(kept, risk)
		}
	}
	return kept
}

func sizeOf[T any](value T) int {
	encoded, _ := json.Marshal(value) // The API's types have only plain fields.
	return len(encoded)
}

// NewReport fits the results into a report. If room is short, each shoot has the same share, so that one tenant's
// findings displace only its own.
func NewReport(results []Result, period time.Duration) *releasesv1alpha1.PreflightReport {
	const seconds, frame = 1 << 30, 100
	report := &releasesv1alpha1.PreflightReport{PeriodSeconds: int32(min(period.Seconds(), seconds))}
	share, room := mostReportBytes, mostReportBytes-frame
	sizes, results := make([]int, len(results)), slices.Clone(results)
	for i := range results {
		results[i] = details[0].abridge(results[i])
		sizes[i] = sizeOf(results[i]) + len(",")
	}
	// What the small ones leave of their share goes to the others.
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if left := len(sizes) - i; size*left > room {
			share = room / left
			break
		}
		room -= size
	}
	for i, result := range results {
		for _, d := range details[1:] {
			if sizes[i] > share {
				result = d.abridge(result)
				sizes[i] = sizeOf(result) + len(",")
			}
		}
		if sizes[i] > share {
			report.Omitted++
		} else {
			report.Shoots = append(report.Shoots, result)
		}
	}
	slices.SortFunc(report.Shoots, func(a, b Result) int { return strings.Compare(a.Shoot, b.Shoot) })
	return report
}
