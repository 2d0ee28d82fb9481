package preflight

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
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

// outcome is a result on the upgrade to Kubernetes 1.to.
type outcome struct {
	preflight.Result
	to int
}

type entry struct {
	// last was found at checked. That is zero if there is none.
	last    preflight.Result
	checked time.Time
	// since is when each rule began to have proven risks without a break. One date for the rule, and not for each
	// risk, keeps objects that come and go from renewing a hold.
	since map[v1alpha1.RuleID]time.Time

	// tried is when a check last ended, and generation what it was of. Both are zero for an inherited entry.
	tried      time.Time
	generation int64
	// failure is why that check has brought no result, or there was none.
	failure string
	urgent  bool
}

// NewStore returns an empty one.
func NewStore() *Store { return &Store{entries: map[string]*entry{}, hashes: map[string]string{}} }

func (s *Store) entryOf(hash string) *entry {
	if s.report = nil; s.entries[hash] == nil {
		s.entries[hash] = &entry{since: map[v1alpha1.RuleID]time.Time{}}
	}
	return s.entries[hash]
}

// claim returns the entry of a namespace's shoot, in order to change it.
func (s *Store) claim(of subject) *entry {
	if earlier := s.hashes[of.namespace]; earlier != of.hash {
		delete(s.entries, earlier)
	}
	s.hashes[of.namespace] = of.hash
	return s.entryOf(of.hash)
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
	*e = entry{since: e.since, failure: hibernated}
}

func (s *Store) untilDue(of subject, period time.Duration, now time.Time) time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e := s.entries[of.hash]
	switch {
	case e == nil || e.tried.IsZero():
		return 0
	// A new spec is not checked at once, since a tenant can change it as often as it likes.
	case e.urgent, e.generation != of.generation:
		return e.tried.Add(period / sooner).Sub(now)
	default:
		return e.tried.Add(period).Sub(now)
	}
}

// put takes what a check has returned. One that has failed leaves the last result until that goes stale.
func (s *Store) put(of subject, found *outcome, err error, period time.Duration, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e := s.claim(of)
	e.tried, e.generation, e.failure, e.urgent = now, of.generation, "", err != nil
	if err != nil && (found == nil || e.isFresh(period, now)) {
		e.failure = "its seed cannot read it" // The log has the cause.
		return
	}
	e.last, e.checked = found.Result, now
	for _, id := range preflight.InsideRules() {
		has := func(test func(preflight.Risk) bool) bool {
			return slices.ContainsFunc(found.Risks, func(r preflight.Risk) bool { return r.Rule == id && int(r.Minor) <= found.to && test(r) })
		}
		if has(func(r preflight.Risk) bool { return !r.Unproven }) {
			e.since[id] = status.Earliest(e.since[id], now)
		} else if !has(func(r preflight.Risk) bool { return r.Unchecked }) {
			delete(e.since, id)
		}
		e.urgent = e.urgent || has(func(r preflight.Risk) bool { return !r.Unchecked })
	}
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
	for _, result := range spec.Preflight.Shoots {
		e := s.entryOf(result.Shoot)
		isFirst := e.checked.IsZero()
		if isFirst && result.Unknown == "" && e.failure != hibernated {
			e.last, e.checked = result, spec.RenewTime.Add(-time.Duration(spec.Preflight.PeriodSeconds)*time.Second)
		}
		for _, risk := range result.Risks {
			if own, lasts := e.since[risk.Rule]; !risk.Since.IsZero() && (lasts || isFirst) {
				e.since[risk.Rule] = status.Earliest(own, risk.Since.Time)
			}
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
		switch {
		case e.isFresh(period, now):
			results, s.expires = append(results, e.dated(hash)), status.Earliest(s.expires, e.checked.Add(preflight.StaleAfter*period))
		case e.failure != "":
			results = append(results, preflight.Result{Shoot: hash, Unknown: e.failure})
		case !e.tried.IsZero():
			results = append(results, preflight.Result{Shoot: hash, Unknown: "its last result is stale, and its seed is behind with the checks"})
		default:
			delete(s.entries, hash) // It was inherited, and no Cluster has claimed it.
		}
	}
	s.report, s.period = preflight.NewReport(results, period), period
	return s.report
}

func (e *entry) dated(hash string) preflight.Result {
	result := e.last
	result.Shoot, result.Risks = hash, slices.Clone(result.Risks)
	for i := range result.Risks {
		if since, found := e.since[result.Risks[i].Rule]; found {
			result.Risks[i].Since = metav1.NewTime(since).Rfc3339Copy()
		}
	}
	return result
}
