package report

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/metrics"
	"github.com/healthgate/healthgate/internal/text"
)

const (
	mostWaiting, mostWaitingOfTenant = 8192, 1024
	longestMessage, longestSparedBy  = 300, 150

	// A person tries an update a few times, and then looks at the report. gardenlet is past that many tries within a
	// second, and goes on for hours, so further ones are written only every repeatsWait.
	promptRepeats = 5
	repeatsWait   = 5 * time.Minute
	// After this long without one, a decision is no repeat.
	repeatsWithin = time.Hour
)

// Decision is what one rule has made of one request.
type Decision struct {
	gate.Finding
	Kind, Namespace, Name string
	// Update names an admitted update, if that is possible. The API server has an update reviewed again if it meets
	// another write, and it must count only once.
	Update string
}

// Inbox holds a replica's decisions until they are written. None of its methods waits for a write.
type Inbox struct {
	mutex   sync.Mutex
	waiting entries
	// ofTenant counts the named entries in waiting.
	ofTenant map[string]int
	// due is when they should be written.
	due time.Time
	// series holds a *series for each Key that has been seen lately.
	series *lru.Cache
}

// series is a run of decisions with one key.
type series struct {
	length int
	last   time.Time
	update string
}

// NewInbox returns an empty one.
func NewInbox() *Inbox {
	return &Inbox{waiting: entries{}, ofTenant: map[string]int{}, series: lru.New(mostWaiting)}
}

// Add counts a decision whose finding has an outcome. A nil Inbox counts nothing.
func (i *Inbox) Add(d Decision, now time.Time) {
	if i == nil {
		return
	}
	e := Entry{
		Key:     Key{Outcome: d.Outcome(), Rule: d.Rule, Kind: d.Kind, Namespace: text.Shorten(d.Namespace), Name: text.Shorten(d.Name)},
		Message: text.Truncate(d.Message, longestMessage), SparedBy: text.Truncate(d.SparedBy, longestSparedBy),
		Counts: []Count{{Last: now.Unix(), N: 1}},
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()

	s := i.seriesOf(e.Key, now)
	if d.Update != "" && d.Update == s.update {
		return
	}
	s.length, s.last, s.update = s.length+1, now, d.Update
	due := now
	if s.length > promptRepeats {
		due = now.Add(repeatsWait)
	}
	if len(i.waiting) == 0 || due.Before(i.due) {
		i.due = due
	}

	switch _, known := i.waiting[e.Key]; {
	case known:
	case len(i.waiting) < mostWaiting && i.ofTenant[e.tenant()] < mostWaitingOfTenant:
		i.ofTenant[e.tenant()]++
	default:
		e = e.unnamed()
		metrics.ReportUnnamed.Inc()
	}
	i.waiting.add(e, now)
}

func (i *Inbox) seriesOf(key Key, now time.Time) *series {
	if known, ok := i.series.Get(key); ok && now.Sub(known.(*series).last) < repeatsWithin {
		return known.(*series)
	}
	s := &series{}
	i.series.Add(key, s)
	return s
}

// IsDue reports whether something should be written by now.
func (i *Inbox) IsDue(now time.Time) bool {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return len(i.waiting) > 0 && !now.Before(i.due)
}

// Take empties the inbox.
func (i *Inbox) Take() []Entry {
	i.mutex.Lock()
	taken := i.waiting
	i.waiting, i.ofTenant = entries{}, map[string]int{}
	i.mutex.Unlock()
	return slices.Collect(maps.Values(taken))
}
