package cli

import (
	"math"
	"strings"
	"time"
)

// parsePeriod reads a positive Go duration that may start with days, as in 7d or 1d12h.
func parsePeriod(s string) (_ time.Duration, ok bool) {
	days, rest, hasDays := strings.Cut(s, "d")
	if !hasDays {
		period, err := time.ParseDuration(s)
		return period, err == nil && period > 0
	}
	if strings.Trim(days, "0123456789.") != "" {
		return 0, false
	}
	// The days are read as hours, and stretched below.
	asHours, err := time.ParseDuration(days + "h")
	remainder, restErr := time.ParseDuration("0s" + rest)
	if err != nil || restErr != nil || asHours > (math.MaxInt64-remainder)/24 {
		return 0, false
	}
	period := 24*asHours + remainder
	return period, period > 0
}
