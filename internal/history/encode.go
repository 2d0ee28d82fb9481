package history

import (
	"crypto/hmac"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The bounds of a record. The API server and Gardener's controllers cache it with every ManagedResource.
const (
	// MaxBytes bounds the annotation.
	MaxBytes = 8 << 10
	// MostImages bounds the images that one revision lists.
	MostImages = 4
	// MostObjects bounds the objects that it lists as added, changed or removed.
	MostObjects = 6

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
		revisions := marshal(kept.Revisions)
		encoded := marshal(annotation{UID: r.uid, Revisions: revisions, Signature: sign(revisions)})
		if len(encoded) <= MaxBytes || !kept.shrink(spared) {
			return string(encoded)
		}
	}
}

// marshal gives equal values the same text. It uses go-json-experiment because it runs in every rollout's review.
func marshal[T any](value T) []byte {
	// No type of this package has a field that can fail to encode.
	encoded, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return encoded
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
