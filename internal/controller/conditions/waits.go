package conditions

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/guard"
)

// A write waits until its object has not changed for one of these times.
const (
	// shortWait lets the object's controller go first, since it reacts to the same events as healthgate.
	shortWait = time.Second / 2
	// pickUpWait is for a controller that needs a few requests before its first write. It is also long enough that a
	// controller which has not retried by then has a backoff of five seconds or more, and so is between two attempts.
	pickUpWait = 3 * time.Second
	// attemptWait is the resource manager's default timeout for one reconciliation. If it has not written by then, it is
	// down or has nothing to write.
	attemptWait = time.Minute
)

// longestWait ends the wait for an object that never stops changing.
const longestWait = 5 * time.Minute

// waits keeps healthgate's writes out of the time between a controller's read of an object and its write of the status.
// It has one entry for each object whose write is waiting.
type waits struct {
	mutex   sync.Mutex
	entries map[client.ObjectKey]wait
}

type wait struct {
	// resourceVersion and generation are the object's when it was last seen.
	resourceVersion string
	generation      int64
	// The wait lasts for length, until ends. A change of the object starts it anew, but never moves the deadline.
	length         time.Duration
	ends, deadline time.Time
}

// remaining notes that the object needs a write, and returns how much longer that must wait. If not at all, overdue
// says that the object's controller may still be at work.
func (w *waits) remaining(obj client.Object, activity guard.Activity, now time.Time) (left time.Duration, overdue bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	key := client.ObjectKeyFromObject(obj)
	entry, waiting := w.entries[key]
	if !waiting {
		entry.deadline = now.Add(longestWait)
	}
	if !waiting || entry.resourceVersion != obj.GetResourceVersion() {
		// A change that leaves the spec as it is either reports the end of an attempt, or has already made it fail.
		attemptEnded := waiting && entry.generation == obj.GetGeneration()
		entry.resourceVersion, entry.generation, entry.length = obj.GetResourceVersion(), obj.GetGeneration(), lengthOfWait(activity, attemptEnded)
		entry.ends = now.Add(entry.length)
		if w.entries == nil {
			w.entries = map[client.ObjectKey]wait{}
		}
		w.entries[key] = entry
	}
	left = max(min(entry.ends.Sub(now), entry.deadline.Sub(now)), 0)
	return left, left == 0 && (entry.length == attemptWait || now.Before(entry.ends))
}

func lengthOfWait(activity guard.Activity, attemptEnded bool) time.Duration {
	switch {
	case activity == guard.Done:
		return 0
	case activity == guard.AtRest:
		return shortWait
	case activity == guard.Starting, activity == guard.Retrying && attemptEnded:
		return pickUpWait
	default:
		return attemptWait
	}
}

// forget notes that the object needs no write.
func (w *waits) forget(key client.ObjectKey) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.entries, key)
}
