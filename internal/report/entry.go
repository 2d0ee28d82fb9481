// Package report keeps count of what was denied, would have been denied, or was overridden, by rule and object and
// within bounds. It has no clock, and reads and writes nothing itself.
package report

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
)

const (
	day = 24 * time.Hour
	// Retention is how long a decision stays in the report.
	Retention = 30 * day
	// Decisions are counted by the hour until they are this old, and then by the day.
	hourlyFor = 2 * day
)

// Key says what a rule did to which object. It has no object for the decisions whose objects found no room.
type Key struct {
	Outcome   gate.Outcome    `json:"outcome"`
	Rule      v1alpha1.RuleID `json:"rule"`
	Kind      string          `json:"kind,omitempty"`
	Namespace string          `json:"namespace,omitempty"`
	Name      string          `json:"name,omitempty"`
}

// IsNamed reports whether the key has its object.
func (k Key) IsNamed() bool { return k.Kind != "" }

// tenant is the namespace. On a seed it is the project, which has a namespace shoot--PROJECT--NAME for each Shoot.
func (k Key) tenant() string {
	if rest, ok := strings.CutPrefix(k.Namespace, "shoot--"); ok {
		project, _, _ := strings.Cut(rest, "--")
		return "shoot--" + project
	}
	return k.Namespace
}

// Compare orders keys by rule, outcome and object.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Rule, other.Rule), cmp.Compare(k.Outcome, other.Outcome),
		cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Name, other.Name))
}

// Entry holds all decisions with one key, so a denial takes one entry however often it is retried.
type Entry struct {
	Key
	// Message and SparedBy are those of the last finding.
	Message  string `json:"message,omitempty"`
	SparedBy string `json:"sparedBy,omitempty"`
	// Counts has the oldest first.
	Counts []Count `json:"counts"`
}

// Count is the number of decisions in one hour or day.
type Count struct {
	// Last is the Unix time of the last of them.
	Last int64 `json:"last"`
	N    int   `json:"n"`
}

// Last returns the time of the last decision.
func (e Entry) Last() time.Time {
	if len(e.Counts) == 0 {
		return time.Time{}
	}
	return time.Unix(e.Counts[len(e.Counts)-1].Last, 0).UTC()
}

// CountSince is 0 exactly if there has been no decision since then. Otherwise it may include earlier ones of the hour or
// day in which that time lies.
func (e Entry) CountSince(since time.Time) (n int) {
	for _, c := range e.Counts {
		if c.Last >= since.Unix() {
			n += c.N
		}
	}
	return n
}

func (e Entry) total() int { return e.CountSince(time.Time{}) }

// unnamed returns the same counts without their object.
func (e Entry) unnamed() Entry {
	return Entry{Key: Key{Outcome: e.Outcome, Rule: e.Rule}, Counts: e.Counts}
}

// size is what the entry takes in the stored record.
func (e Entry) size() int {
	encoded, _ := json.Marshal(e) // It has only strings and numbers.
	return len(encoded) + len(",")
}

// entries holds one entry for each key.
type entries map[Key]Entry

// add leaves the given entry as it is, so that a batch can be added again after a conflict.
func (all entries) add(e Entry, now time.Time) {
	stored := all[e.Key]
	counts := compact(slices.Concat(stored.Counts, e.Counts), now)
	if e.Last().Before(stored.Last()) {
		e = stored
	}
	if e.Counts = counts; len(counts) > 0 {
		all[e.Key] = e
	} else {
		delete(all, e.Key)
	}
}

// compact drops the counts that have expired, and joins those of the same hour or day.
func compact(counts []Count, now time.Time) (kept []Count) {
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Compare(a.Last, b.Last) })
	for _, c := range counts {
		at, period := time.Unix(c.Last, 0), time.Hour
		if now.Sub(at) > hourlyFor {
			period = day
		}
		switch last := len(kept) - 1; {
		case now.Sub(at) > Retention:
		case last >= 0 && kept[last].Last >= at.Truncate(period).Unix():
			kept[last] = Count{Last: c.Last, N: kept[last].N + c.N}
		default:
			kept = append(kept, c)
		}
	}
	return kept
}
