package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/healthgate/healthgate/internal/gate"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func denial(namespace, name string, at time.Time) Entry {
	return Entry{
		Key:     Key{Outcome: gate.Denied, Rule: "a", Kind: "ManagedResource", Namespace: namespace, Name: name},
		Message: at.String(), Counts: []Count{{Last: at.Unix(), N: 1}},
	}
}

func total(all []Entry) (n int) {
	for _, e := range all {
		n += e.total()
	}
	return n
}

func TestRetriesTakeOneEntryThatGrowsCoarserAndExpires(t *testing.T) {
	var r Record
	now := noon
	for range 40 * 24 * 2 {
		now = now.Add(30 * time.Minute)
		r.Add(Batch{Entries: []Entry{denial("a", "a", now)}}, now)
	}
	// A late batch of another replica does not replace the last message.
	r.Add(Batch{Entries: []Entry{denial("a", "a", now.Add(-time.Minute))}}, now)
	if len(r.Entries) != 1 || len(r.Entries[0].Counts) > 80 || r.Entries[0].Message != now.String() || !r.Entries[0].Last().Equal(now) {
		t.Fatalf("got %+v", r.Entries)
	}
	// It is noon, so a period of whole days is rounded up by twelve hours once the counts are daily.
	for period, want := range map[time.Duration]int{0: 1, time.Hour: 4, day: 50, 7 * day: 7*48 + 26, 100 * day: 30*48 + 26} {
		if got := r.Entries[0].CountSince(now.Add(-period)); got != want {
			t.Errorf("in the last %s: want %d, got %d", period, want, got)
		}
	}
	if got := r.Entries[0].CountSince(now.Add(time.Second)); got != 0 {
		t.Errorf("after the last one: got %d", got)
	}
	if r.Add(Batch{}, now.Add(Retention+time.Second)); len(r.Entries) > 0 {
		t.Errorf("after the retention: got %+v", r.Entries)
	}
}

func TestANoisyTenantCrowdsOutOnlyItself(t *testing.T) {
	var (
		r            Record
		quiet, noisy Batch
	)
	for i := range 100 {
		quiet.Entries = append(quiet.Entries, denial(fmt.Sprintf("shoot--quiet%d--a", i), "a", noon.Add(-20*day)))
	}
	// It has many Shoots, the newer entries, and text that grows sixfold as JSON.
	for i := range 3000 {
		e := denial(fmt.Sprint("shoot--noisy--", i), strings.Repeat("n", 253), noon.Add(time.Duration(i-3000)*time.Second))
		e.Message = strings.Repeat("<", longestMessage)
		noisy.Entries = append(noisy.Entries, e)
	}
	if unnamed := r.Add(quiet, noon); unnamed != 0 {
		t.Fatalf("%d of a few entries found no room", unnamed)
	}
	unnamed := r.Add(noisy, noon)

	kept := entries{}
	for _, e := range r.Entries {
		kept[e.Key] = e
	}
	for _, e := range append(quiet.Entries, noisy.Entries[2999]) {
		if _, found := kept[e.Key]; !found {
			t.Errorf("%s is gone", e.Namespace)
		}
	}
	if rest := kept[Key{Outcome: gate.Denied, Rule: "a"}]; unnamed < 2000 || rest.total() != unnamed || rest.Message != "" || total(r.Entries) != 3100 {
		t.Errorf("%d have lost their object, %d are counted in all, and the rest is %+v", unnamed, total(r.Entries), rest)
	}
	if encoded, err := json.Marshal(r); err != nil || len(encoded) > mostNamedBytes+1<<10 {
		t.Errorf("it takes %d bytes: %v", len(encoded), err)
	}
}

func TestTheRecordKnowsTheBatchesOfItsLatestWriters(t *testing.T) {
	var r Record
	for i := range 3 * mostWriters {
		r.Add(Batch{BatchID: BatchID{fmt.Sprint(i), 1}}, noon)
		r.Add(Batch{BatchID: BatchID{"steady", i}}, noon)
	}
	for id, want := range map[BatchID]bool{{"steady", 1}: true, {"steady", 191}: true, {"steady", 192}: false, {"191", 1}: true, {"0", 1}: false} {
		if r.Has(id) != want || len(r.Written) != mostWriters {
			t.Errorf("%v: want %t, among %d writers", id, want, len(r.Written))
		}
	}
}

// Installations have stored this form, so it must not be edited.
func TestAStoredRecordOpens(t *testing.T) {
	got, err := Decode(`{"began": "2026-03-01T12:00:00Z", "restarted": true, "future": 1, "written": [{"writer": "w", "number": 2}], "entries": [
		{"outcome": "would-deny", "rule": "a", "kind": "Shoot", "namespace": "b", "name": "c", "message": "d", "sparedBy": "spec.mode", "counts": [{"last": 5, "n": 3}]}]}`)
	want := Record{Began: noon, Restarted: true, Written: []BatchID{{"w", 2}}, Entries: []Entry{
		{Key: Key{gate.WouldDeny, "a", "Shoot", "b", "c"}, Message: "d", SparedBy: gate.BySpecMode, Counts: []Count{{5, 3}}},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestAGarbledRecordIsRefused(t *testing.T) {
	with := func(entries string) string { return `{"began": "2026-03-01T12:00:00Z", "entries": [` + entries + `]}` }
	for _, garbled := range []string{
		"", "{", "null", "{}", "[]", `{"began": 1}`, with("null"), with(`{"rule": "a", "outcome": "denied", "counts": [{"last": 1, "n": -1}]}`),
		with(`{"rule": "a", "outcome": "denied", "message": "` + strings.Repeat("a", mostUnnamedBytes) + `"}`),
	} {
		if _, err := Decode(garbled); err == nil {
			t.Errorf("%.80s is taken", garbled)
		}
	}
}
