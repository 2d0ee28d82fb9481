package report

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/healthgate/healthgate/internal/gate"
)

// FuzzRecord adds a decision to any record that decodes. The result must decode too, and fit into a ConfigMap.
func FuzzRecord(f *testing.F) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	decision := func(at time.Time) Batch {
		key := Key{Outcome: gate.Denied, Rule: "unknown-kind", Kind: "Shoot", Namespace: "garden-a", Name: "b"}
		return Batch{BatchID{Writer: "one", Number: 1}, []Entry{{Key: key, Message: "why", Counts: []Count{{Last: at.Unix(), N: 1}}}}}
	}
	seed := Record{Began: now.Add(-Retention)}
	for _, age := range []time.Duration{Retention - day, hourlyFor, time.Hour} {
		seed.Add(decision(now.Add(-age)), now)
	}
	encoded, _ := json.Marshal(seed)
	f.Add(string(encoded))
	f.Add(`{"began":"2026-03-01T12:00:00Z"}`)

	f.Fuzz(func(t *testing.T, stored string) {
		record, err := Decode(stored)
		if err != nil {
			return
		}
		batch := decision(now)
		record.Add(batch, now)
		encoded, err := json.Marshal(record)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := Decode(string(encoded)); err != nil || !again.Has(batch.BatchID) || len(encoded) > 1<<20 {
			t.Errorf("%s: %v", encoded, err)
		}
	})
}
