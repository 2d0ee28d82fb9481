package preflight

import (
	"cmp"
	"slices"
	"sync"
	"time"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/status"
)

// sooner is how many times as often a shoot is checked while it has a finding, or cannot be read.
const sooner = 5

const hibernated = "it is hibernated"

// Store has an entry for each of the seed's Clusters. It implements landscape.Preflight.
type Store struct {
	mutex sync.Mutex
	// entries are by the hash of their Shoot, and hashes by its namespace in the seed.
	entries map[string]*entry
	hashes  map[string]string

	// report is nil if an entry has changed since it was built. It holds until expires, and for its period.
	report  *releasesv1alpha1.PreflightReport
	period  time.Duration
	expires time.Time
}

// subject is a shoot at one generation of its spec.
type subject struct {
	namespace, hash string
	generation      int64
}

// outcome is what a check has brought.
type outcome struct {
	// found is nil if it could not begin, and lacks parts unless whole is set.
	found *preflight.Result
	whole bool
	took  time.Duration
}

type entry struct {
	// last was found at checked. That is zero if there is none. whole is set unless a request has failed in that check.
	last    preflight.Result
	checked time.Time
	whole   bool
	dates   dates

	// tried is when a check last ended, and generation what it was of. Both are zero for an inherited entry.
	tried      time.Time
	took       time.Duration
	generation int64
	// failure is why that check has brought no result, or there was none.
	failure string
	urgent  bool
	// inherited is when it was taken from the last leader's report. It is zero once a Cluster has claimed it.
	inherited time.Time
}

// NewStore returns an empty one.
func NewStore() *Store { return &Store{entries: map[string]*entry{}, hashes: map[string]string{}} }

func (s *Store) entryOf(hash string) *entry {
	if s.report = nil; s.entries[hash] == nil {
		s.entries[hash] = &entry{dates: dates{}}
	}
	return s.entries[hash]
}

// claim returns the entry of a namespace's shoot, in order to change it.
func (s *Store) claim(of subject) *entry {
	if earlier := s.hashes[of.namespace]; earlier != of.hash {
		delete(s.entries, earlier)
	}
	s.hashes[of.namespace] = of.hash
	e := s.entryOf(of.hash)
	e.inherited = time.Time{}
	return e
}

func (s *Store) forget(namespace string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if hash, found := s.hashes[namespace]; found {
		delete(s.entries, hash)
		delete(s.hashes, namespace)
		s.report = nil
	}
}

// skip notes a hibernated shoot. It keeps the dates, or each night's sleep would renew a hold.
func (s *Store) skip(of subject) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e := s.claim(of)
	*e = entry{dates: e.dates, failure: hibernated}
}

// untilDue also returns how long the last check took.
func (s *Store) untilDue(of subject, period time.Duration, now time.Time) (wait, took time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e := s.entries[of.hash]
	if e == nil || e.tried.IsZero() {
		return 0, 0
	}
	pause := controller.UntilMoment(of.hash, period, e.tried)
	// A new spec is not checked at once, since a tenant can change it as often as it likes.
	if e.urgent || e.generation != of.generation {
		pause = period / sooner
	}
	// Neither way of coming early gives a shoot more than a tenth of a worker's time.
	return e.tried.Add(min(max(pause, 10*e.took), period)).Sub(now), e.took
}

// put leaves the last result until that goes stale if the check has failed, or has seen less than the last.
func (s *Store) put(of subject, o outcome, period time.Duration, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e := s.claim(of)
	e.tried, e.took, e.generation, e.failure, e.urgent = now, o.took, of.generation, "", !o.whole
	if o.found == nil || !o.whole && e.whole && e.isFresh(period, now) {
		e.failure = "its seed cannot read it" // The log has the cause.
		return
	}
	e.last, e.checked, e.whole = *o.found, now, o.whole
	e.dates.see(e.last, now)
	e.urgent = e.urgent || slices.ContainsFunc(e.last.Risks, func(r preflight.Risk) bool { return !r.Unchecked && r.Minor <= e.last.To })
}

func (e *entry) isFresh(period time.Duration, now time.Time) bool {
	return now.Sub(e.checked) < preflight.StaleAfter*period
}

// Inherit implements landscape.Preflight. The results count as one period old when the report was last written.
func (s *Store) Inherit(spec *releasesv1alpha1.SeedReportSpec) {
	if spec.Preflight == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := time.Now()
	checked := status.Earliest(spec.RenewTime.Time, now).Add(-time.Duration(spec.Preflight.PeriodSeconds) * time.Second)
	for _, result := range spec.Preflight.Shoots {
		isNew := s.entries[result.Shoot] == nil
		e := s.entryOf(result.Shoot)
		if isNew {
			e.inherited, e.failure = now, result.Unknown
		}
		if e.dates.inherit(result.Dates); !e.checked.IsZero() {
			e.dates.see(e.last, e.checked)
		} else if result.Unknown == "" && e.failure != hibernated {
			e.last, e.checked, e.whole = result, checked, !slices.ContainsFunc(result.Risks, isUnchecked)
		}
	}
}

// Report implements landscape.Preflight.
func (s *Store) Report(period time.Duration, now time.Time) *releasesv1alpha1.PreflightReport {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if period == 0 {
		return nil
	}
	if s.report != nil && s.period == period && (s.expires.IsZero() || now.Before(s.expires)) {
		return s.report
	}
	var results []preflight.Result
	s.expires = time.Time{}
	for hash, e := range s.entries {
		if !e.inherited.IsZero() {
			end := e.inherited.Add(preflight.StaleAfter * period)
			if !now.Before(end) {
				delete(s.entries, hash) // Its Cluster has gone under the last leader.
				continue
			}
			s.expires = status.Earliest(s.expires, end)
		}
		result := preflight.Result{Unknown: cmp.Or(e.failure, "its last result is stale, and its seed is behind with the checks")}
		if e.isFresh(period, now) {
			result, s.expires = e.last, status.Earliest(s.expires, e.checked.Add(preflight.StaleAfter*period))
		}
		result.Shoot = hash
		results = append(results, e.dates.addTo(result))
	}
	s.report, s.period = preflight.NewReport(results, period), period
	return s.report
}
