package conditions

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/roles"
)

// idlePeriod is the least time between the resyncs of an object that only an event can change. They make up for an event
// that could not be mapped to it.
const idlePeriod = 10 * time.Minute

// nextResync gives the objects of a seed's namespace the same moment, so that they can share reads of their shoot.
func (r *reconciler) nextResync(key client.ObjectKey, period time.Duration, idle bool, now time.Time) time.Duration {
	switch {
	case idle:
		return controller.UntilMoment(key.String(), max(period, idlePeriod), now)
	case r.kind.Role == roles.Seed:
		return controller.UntilMoment(key.Namespace, period, now)
	default:
		return controller.UntilMoment(key.String(), period, now)
	}
}
