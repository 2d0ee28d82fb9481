package releases

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	// recordedWithin is how long an admission counts without showing in the record. If it has not shown by then, the
	// request has failed after healthgate admitted it, or there is no leader.
	recordedWithin = time.Minute
	// stampedWithin is how much older than its admission a stamp can be. It is made first, and keeps whole seconds only.
	stampedWithin = 5 * time.Second
)

// Admissions are the rollouts of unproven releases that one replica has admitted lately. The leader's records show a
// rollout only some seconds later, and maxUnproven must hold meanwhile. The zero value is ready to use.
type Admissions struct {
	mutex sync.Mutex
	at    map[admission]time.Time
}

type admission struct{ release, object string }

// HasRoom reports whether fewer than limit other objects are on the release. On nil Admissions, only the record counts.
func (a *Admissions) HasRoom(record v1alpha1.ReleaseRecord, object string, limit int, now time.Time) bool {
	if a == nil {
		a = &Admissions{}
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.others(record, object, now) < limit
}

// Reserve counts the object as being on all of the releases, unless one of them has no room.
func (a *Admissions) Reserve(records []v1alpha1.ReleaseRecord, object string, limit int, now time.Time) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if slices.ContainsFunc(records, func(record v1alpha1.ReleaseRecord) bool { return a.others(record, object, now) >= limit }) {
		return false
	}
	if a.at == nil {
		a.at = map[admission]time.Time{}
	}
	maps.DeleteFunc(a.at, func(_ admission, at time.Time) bool { return now.Sub(at) > recordedWithin })
	for _, record := range records {
		a.at[admission{record.Name, object}] = now
	}
	return true
}

// others counts the objects besides the given one that are on the release, by the record or by an admission.
func (a *Admissions) others(record v1alpha1.ReleaseRecord, object string, now time.Time) int {
	on, stamped := sets.New[string](), map[string]time.Time{}
	for _, r := range record.Rollouts {
		if stamped[r.Object] = r.At.Time; !r.Left && r.Outcome != v1alpha1.OutcomeNone && !isCleared(record, r) {
			on.Insert(r.Object)
		}
	}
	// An admission that this record shows stays in the map, since the next caller's record may be older.
	for key, at := range a.at {
		if key.release == record.Name && now.Sub(at) <= recordedWithin && at.Sub(stamped[key.object]) >= stampedWithin {
			on.Insert(key.object)
		}
	}
	return on.Delete(object).Len()
}
