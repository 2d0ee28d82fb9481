package conditions

import (
	"hash/maphash"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/roles"
)

// idlePeriod is the least time between the resyncs of an object that only an event can change. They make up for an event
// that could not be mapped to it.
const idlePeriod = 10 * time.Minute

var resyncSeed = maphash.MakeSeed()

// untilResync gives each name a fixed moment in the period, so that objects that were queued together spread evenly.
func untilResync(name string, period time.Duration, now time.Time) time.Duration {
	offset := time.Duration(maphash.String(resyncSeed, name)>>1) % period
	return period - (time.Duration(now.UnixNano())+offset)%period
}

// nextResync gives the objects of a seed's namespace the same moment, so that they can share reads of their shoot.
func (r *reconciler) nextResync(key client.ObjectKey, period time.Duration, idle bool, now time.Time) time.Duration {
	switch {
	case idle:
		return untilResync(key.String(), max(period, idlePeriod), now)
	case r.kind.Role == roles.Seed:
		return untilResync(key.Namespace, period, now)
	default:
		return untilResync(key.String(), period, now)
	}
}
