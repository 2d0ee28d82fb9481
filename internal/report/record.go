package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"
)

// The chart brings the ConfigMap that holds the record, so that the record ends with the installation.
const (
	ConfigMapName = "healthgate-report"
	ConfigMapKey  = "report.json"
)

const (
	// mostNamedBytes is the room for the entries that have an object. The others are few, one for each rule and outcome,
	// and all must fit into the 1 MiB of a ConfigMap.
	mostNamedBytes   = 512 << 10
	mostUnnamedBytes = 256 << 10
	mostWriters      = 64
)

// Record is what all replicas have counted. Later releases must be able to read it.
type Record struct {
	// Began is when the server started to count.
	Began time.Time `json:"began"`
	// Restarted is set if it began because the record before it was garbled.
	Restarted bool `json:"restarted,omitempty"`
	// Written has the last batch of each process that has written lately, the latest at the end.
	Written []BatchID `json:"written,omitempty"`
	Entries []Entry   `json:"entries,omitempty"`
}

// Batch is what one process adds in one write.
type Batch struct {
	BatchID
	Entries []Entry `json:"entries"`
}

// BatchID lets a process find out whether a write that got no answer was stored.
type BatchID struct {
	Writer string `json:"writer"`
	// Number rises with each batch of the writer.
	Number int `json:"number"`
}

// Decode returns an error for a record that is garbled. The error quotes none of it.
func Decode(encoded string) (Record, error) {
	var r Record
	if json.Unmarshal([]byte(encoded), &r) != nil || r.Began.IsZero() {
		return Record{}, errors.New("it is not the JSON that the server writes")
	}
	unnamedBytes := 0
	for _, e := range r.Entries {
		if e.Rule == "" || e.Outcome == "" || slices.ContainsFunc(e.Counts, func(c Count) bool { return c.N < 1 }) {
			return Record{}, errors.New("an entry lacks its rule, its outcome or a count")
		}
		if !e.IsNamed() {
			unnamedBytes += e.size()
		}
	}
	if unnamedBytes > mostUnnamedBytes {
		return Record{}, errors.New("it has too many entries without an object")
	}
	return r, nil
}

// ReachesBack returns the time from which the record has every decision.
func (r Record) ReachesBack(now time.Time) time.Time {
	if expired := now.Add(-Retention); expired.After(r.Began) {
		return expired
	}
	return r.Began
}

// Has reports whether the batch has been added.
func (r Record) Has(id BatchID) bool {
	return slices.ContainsFunc(r.Written, func(last BatchID) bool { return last.Writer == id.Writer && last.Number >= id.Number })
}

// Add adds a batch, and drops what has expired. It returns how many decisions have lost their object for lack of room.
func (r *Record) Add(batch Batch, now time.Time) (unnamed int) {
	r.Written = append(slices.DeleteFunc(r.Written, func(id BatchID) bool { return id.Writer == batch.Writer }), batch.BatchID)
	r.Written = r.Written[max(0, len(r.Written)-mostWriters):]

	all := entries{}
	for _, e := range slices.Concat(r.Entries, batch.Entries) {
		all.add(e, now)
	}
	for _, e := range surplus(all) {
		delete(all, e.Key)
		all.add(e.unnamed(), now)
		unnamed += e.total()
	}
	r.Entries = slices.SortedFunc(maps.Values(all), func(a, b Entry) int { return a.Compare(b.Key) })
	return unnamed
}

// surplus returns the entries for which there is no room. Room is given out in rounds, in each of which every tenant
// gets it for its latest entry that has none. So a tenant with many entries crowds out only its own.
func surplus(all entries) []Entry {
	named := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(e Entry) bool { return !e.IsNamed() })
	slices.SortFunc(named, func(a, b Entry) int { return cmp.Or(b.Last().Compare(a.Last()), a.Compare(b.Key)) })
	round, taken := map[Key]int{}, map[string]int{}
	for _, e := range named {
		round[e.Key] = taken[e.tenant()]
		taken[e.tenant()]++
	}
	slices.SortStableFunc(named, func(a, b Entry) int { return cmp.Compare(round[a.Key], round[b.Key]) })

	room := mostNamedBytes
	for i, e := range named {
		if room -= e.size(); room < 0 {
			return named[i:]
		}
	}
	return nil
}
