package policy

import (
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// PreflightPeriod is how often a seed checks its shoots, or 0 if it does not. Its own settings go before the garden's.
func (p *Policy) PreflightPeriod() time.Duration {
	switch garden := p.Garden.Preflight; {
	case p.Mode == v1alpha1.ModeOff:
		return 0
	case p.Preflight.Enabled:
		return p.Preflight.Period.Duration
	case garden != nil && garden.Period != nil:
		return garden.Period.Duration
	default:
		return 0
	}
}
