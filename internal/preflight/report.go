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

// Result runs the rules. It lacks the Shoot's hash and the dates.
func (u *Upgrade) Result(ctx context.Context) Result {
	return details[0].abridge(Result{To: minor(u.To), Risks: u.Assess(ctx), Placements: u.Placements()})
}

// abridge also mends each text. A tenant chooses much of it, and one that is odd would spoil the whole seed's report.
func (d detail) abridge(whole Result) Result {
	const mostPlacementBytes = 1000
	kept := Result{Shoot: whole.Shoot, To: whole.To, Abridged: whole.Abridged, Dates: whole.Dates}
	line := func(s string, limit int) string {
		if s = text.OneLine(strings.ToValidUTF8(s, "?")); len(s) > limit {
			s, kept.Abridged = text.Truncate(s, limit-len("...")), true
		}
		return s
	}
	kept.Unknown = line(whole.Unknown, d.messageBytes)
	counts := map[v1alpha1.RuleID]int{}
	for _, risk := range whole.Risks {
		if counts[risk.Rule]++; counts[risk.Rule] <= d.risksPerRule {
			risk.Message, risk.Object, risk.Field = line(risk.Message, d.messageBytes), line(risk.Object, d.nameBytes), line(risk.Field, d.nameBytes)
			if len(risk.Pools) > d.pools {
				risk.Pools, kept.Abridged = risk.Pools[:d.pools], true
			}
			kept.Risks = append(kept.Risks, risk)
		}
	}
	for _, placement := range whole.Placements {
		if len(kept.Placements) < d.placements && sizeOf(placement) <= mostPlacementBytes {
			placement.Workload = line(placement.Workload, d.nameBytes)
			kept.Placements = append(kept.Placements, placement)
		}
	}
	kept.Abridged = kept.Abridged || len(kept.Risks) < len(whole.Risks) || len(kept.Placements) < len(whole.Placements)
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
