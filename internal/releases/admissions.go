package releases

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	// recordedWithin is how long an admission counts without showing in the record. By then the request has failed
	// later on, or there is no leader.
	recordedWithin = time.Minute
	// stampedWithin is how much older than its admission a stamp can be. It is made first, and keeps whole seconds only.
	stampedWithin = 5 * time.Second
)

// Admissions are one replica's admissions of unproven releases. The zero value is ready to use.
type Admissions struct {
	mutex sync.Mutex
	at    map[admission]time.Time
}

type admission struct{ release, object string }

// Reserve reports whether there is room for the object on an unproven release, and takes it unless this is a dry run.
func (a *Admissions) Reserve(record v1alpha1.ReleaseRecord, object string, most int, now time.Time, dryRun bool) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	maps.DeleteFunc(a.at, func(_ admission, at time.Time) bool { return now.Sub(at) > recordedWithin })

	on, stamped := sets.New[string](), map[string]time.Time{}
	for _, r := range record.Rollouts {
		if stamped[r.Object] = r.At.Time; !r.Left && r.Outcome != v1alpha1.OutcomeNone && !isCleared(record, r) {
			on.Insert(r.Object)
		}
	}
	// An admission that this record shows stays in the map, since the next caller's record may be older.
	for key, at := range a.at {
		if key.release == record.Name && at.Sub(stamped[key.object]) >= stampedWithin {
			on.Insert(key.object)
		}
	}
	if on.Delete(object).Len() >= most {
		return false
	}
	if !dryRun {
		if a.at == nil {
			a.at = map[admission]time.Time{}
		}
		a.at[admission{record.Name, object}] = now
	}
	return true
}

// Cancel gives back what was reserved at that time, for a request that is denied after all.
func (a *Admissions) Cancel(object string, reserved time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	maps.DeleteFunc(a.at, func(key admission, at time.Time) bool { return key.object == object && at.Equal(reserved) })
}
