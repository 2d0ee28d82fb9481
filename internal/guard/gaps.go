package guard

import (
	"context"

	"github.com/healthgate/healthgate/internal/gate"
)

// Gaps returns what the rules that have run so far had to leave out. Only an update with a payload has any.
func (r *Review) Gaps(ctx context.Context) []gate.Gap {
	if u, ok := r.read(ctx).(interface{ SkippedChecks() []gate.Gap }); ok {
		return u.SkippedChecks()
	}
	return nil
}
