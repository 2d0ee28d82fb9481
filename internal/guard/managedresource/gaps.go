package managedresource

import "github.com/healthgate/healthgate/internal/gate"

// SkippedChecks answers guard.Review.Gaps.
func (u *update) SkippedChecks() (gaps []gate.Gap) {
	for _, gap := range u.Gaps() {
		gaps = append(gaps, gate.Gap{Group: gap.Kind.Group, Kind: gap.Kind.Kind, Reason: string(gap.Reason), Count: gap.Count})
	}
	return gaps
}
