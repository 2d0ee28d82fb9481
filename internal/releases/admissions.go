package releases

import (
	"fmt"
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
// rollout only a moment later, and maxUnproven must hold meanwhile. The zero value is ready to use.
type Admissions struct {
	mutex sync.Mutex
	at    map[admission]time.Time
}

// Applicant is an object that would take a release.
type Applicant struct{ Object, Project string }

// Cap is maxUnproven: that of this cluster's policy, which counts the clusters here, and the garden's, which counts those
// of all seeds. 0 is no cap.
type Cap struct{ Here, Landscape int32 }

// IsSet reports whether there is any cap.
func (c Cap) IsSet() bool { return c != Cap{} }

func (c Cap) String() string {
	switch {
	case c.Landscape == 0:
		return fmt.Sprint(c.Here)
	case c.Here == 0:
		return fmt.Sprintf("%d on all seeds", c.Landscape)
	default:
		return fmt.Sprintf("%d on this seed, %d on all", c.Here, c.Landscape)
	}
}

type admission struct {
	release v1alpha1.ReleaseID
	Applicant
}

// HasRoom reports whether maxUnproven lets the applicant take the release. On nil Admissions, only the record counts.
func (a *Admissions) HasRoom(record v1alpha1.ReleaseRecord, applicant Applicant, limit Cap, now time.Time) bool {
	if a == nil {
		a = &Admissions{}
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.hasRoom(record, applicant, limit, now)
}

// Reserve counts the applicant as being on all of the releases, unless one of them has no room.
func (a *Admissions) Reserve(records []v1alpha1.ReleaseRecord, applicant Applicant, limit Cap, now time.Time) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if slices.ContainsFunc(records, func(record v1alpha1.ReleaseRecord) bool { return !a.hasRoom(record, applicant, limit, now) }) {
		return false
	}
	if a.at == nil {
		a.at = map[admission]time.Time{}
	}
	maps.DeleteFunc(a.at, func(_ admission, at time.Time) bool { return now.Sub(at) > recordedWithin })
	for _, record := range records {
		a.at[admission{record.ReleaseID, applicant}] = now
	}
	return true
}

// takesAPlace reports whether a rollout counts towards maxUnproven.
func takesAPlace(cleared *v1alpha1.Clearance, r *v1alpha1.ReleaseRollout) bool {
	return !r.Left && r.Outcome != v1alpha1.OutcomeNone && !isCleared(cleared, r)
}

// hasRoom counts projects for a project's first cluster, so that no tenant uses up the places of the others. For its
// further ones it counts clusters, so that a large project is protected too.
func (a *Admissions) hasRoom(record v1alpha1.ReleaseRecord, applicant Applicant, limit Cap, now time.Time) bool {
	clusters, projects, stamped := sets.New[string](), sets.New[string](), map[string]time.Time{}
	for i := range record.Rollouts {
		r := &record.Rollouts[i]
		if stamped[r.Object] = r.At.Time; takesAPlace(record.Cleared, r) {
			clusters.Insert(clusterOf(record.ReleaseID, r.Object))
			projects.Insert(r.Project)
		}
	}
	// An admission that this record shows stays in the map, since the next caller's record may be older.
	for key, at := range a.at {
		if key.release == record.ReleaseID && now.Sub(at) <= recordedWithin && at.Sub(stamped[key.Object]) >= stampedWithin {
			clusters.Insert(clusterOf(record.ReleaseID, key.Object))
			projects.Insert(hash(key.Project))
		}
	}
	elsewhere := 0
	fits := func(limit int32) bool {
		if projects.Has(hash(applicant.Project)) {
			return clusters.Has(clusterOf(record.ReleaseID, applicant.Object)) || clusters.Len()+elsewhere < int(limit)
		}
		return projects.Len() < int(limit)
	}
	if limit.Here > 0 && !fits(limit.Here) {
		return false
	}
	if record.Shared != nil && record.Shared.Elsewhere != nil {
		elsewhere = int(record.Shared.Elsewhere.Clusters)
		projects.Insert(record.Shared.Elsewhere.Projects...)
	}
	return limit.Landscape == 0 || fits(limit.Landscape)
}
