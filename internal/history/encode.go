package history

import (
	"crypto/hmac"
	"encoding/json"
	"slices"
)

// The bounds of a record. The API server and Gardener's controllers cache it with every ManagedResource.
const (
	// MaxBytes bounds the annotation.
	MaxBytes = 8 << 10
	// MostImages and MostObjects bound the lists of one revision's Changes.
	MostImages, MostObjects = 4, 6

	// mostRevisions does not count the last healthy one, if that is older.
	mostRevisions = 10
	// mostPayloadBytes leaves room for the current and the last healthy revision, whatever they hold.
	mostPayloadBytes = 2 << 10
)

// Encode returns the annotation, within its bounds. sign returns the signature of a text for this ManagedResource, or
// nothing. If it does not confirm the annotation that was read, the revisions from there are marked for good.
func (r *Record) Encode(sign func([]byte) string) string {
	kept := r.Clone()
	if !hmac.Equal([]byte(r.stored.Signature), []byte(sign(r.stored.Revisions))) {
		for i := range kept.Revisions {
			kept.Revisions[i].Unverified = kept.Revisions[i].Unverified || kept.Revisions[i].Number <= r.storedUntil
		}
	}
	spared := 0
	if healthy := r.LastHealthy(); healthy != nil {
		spared = healthy.Number
	}
	oldest := r.Current().Number - mostRevisions + 1
	kept.Revisions = slices.DeleteFunc(kept.Revisions, func(revision Revision) bool { return revision.Number < oldest && revision.Number != spared })

	for {
		revisions, _ := json.Marshal(kept.Revisions) // Neither type has a field that can fail to encode.
		encoded, _ := json.Marshal(annotation{UID: r.uid, Revisions: revisions, Signature: sign(revisions)})
		if len(encoded) <= MaxBytes || !kept.shrink(spared) {
			return string(encoded)
		}
	}
}

// shrink gives up what is missed least: first the lists of changes, then whole revisions, each from the oldest on.
func (r *Record) shrink(spared int) (shrunk bool) {
	for i, revision := range r.Revisions {
		if counted := revision.counted(); counted.MoreImages != revision.MoreImages || counted.MoreObjects != revision.MoreObjects {
			r.Revisions[i].Changes = counted
			return true
		}
	}
	if len(r.Revisions) == 1 {
		return false
	}
	drop := 0
	if r.Revisions[0].Number == spared && len(r.Revisions) > 2 {
		drop = 1
	}
	r.Revisions = slices.Delete(r.Revisions, drop, drop+1)
	return true
}
