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
type detail struct{ risksPerRule, placements, messageBytes int }

// details are in falling order. The first is the most that any result has.
var details = []detail{{5, 20, longestMessage}, {2, 5, longestMessage}, {1, 0, 400}, {1, 0, 60}}

// HashOf stands for a Shoot in a report.
func HashOf(shoot types.NamespacedName) string {
	sum := sha256.Sum256([]byte(shoot.String()))
	return fmt.Sprintf("%x", sum[:10])
}

// Result runs the rules. It lacks the Shoot's hash and the risks' dates.
func (u *Upgrade) Result(ctx context.Context) Result {
	return details[0].abridge(Result{Risks: u.Assess(ctx), Placements: u.Placements()})
}

func (d detail) abridge(whole Result) Result {
	const mostPools, mostPlacementBytes = 20, 1000
	kept := Result{Shoot: whole.Shoot, Unknown: text.Truncate(whole.Unknown, d.messageBytes)}
	counts := map[v1alpha1.RuleID]int{}
	for _, risk := range whole.Risks {
		if counts[risk.Rule]++; counts[risk.Rule] <= d.risksPerRule {
			risk.Message, risk.Pools = text.Truncate(risk.Message, d.messageBytes), risk.Pools[:min(len(risk.Pools), mostPools)]
			kept.Risks = append(kept.Risks, risk)
		}
	}
	for _, placement := range whole.Placements {
		if len(kept.Placements) < d.placements && sizeOf(placement) <= mostPlacementBytes {
			kept.Placements = append(kept.Placements, placement)
		}
	}
	kept.Abridged = whole.Abridged || len(kept.Risks) < len(whole.Risks) || len(kept.Placements) < len(whole.Placements)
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
	sizes := make([]int, len(results))
	for i, result := range results {
		sizes[i] = sizeOf(result) + len(",")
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
