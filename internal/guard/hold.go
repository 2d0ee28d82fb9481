package guard

import (
	"fmt"
	"time"
)

// PastMaxHold says why a fault that began at since no longer holds an update. It is empty if the fault still does, or
// has no date. subject is what has the fault, as in "the ManagedResource".
func (e *Env) PastMaxHold(subject string, since time.Time) string {
	if since.IsZero() || e.Now.Sub(since) <= e.Policy.MaxHold.Duration {
		return ""
	}
	return fmt.Sprintf("%s has been unhealthy %s, which is longer than maxHold", subject, e.Lasting(since))
}
