// Package history reads and makes the annotation that lists a ManagedResource's last rollouts, and tells from it which
// payload was last healthy.
package history

import (
	"errors"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
)

// Record is a ManagedResource's history.
type Record struct {
	// Revisions are in order, and there is at least one. The last is what the ManagedResource has now.
	Revisions []Revision
	// Discarded says why the annotation does not count, if there is one that does not.
	Discarded error

	uid types.UID
	// stored is the annotation as it was read, and storedUntil the number of its last revision.
	stored      annotation
	storedUntil int
}

// Revision is one payload of a ManagedResource, with the rollout that brought it.
type Revision struct {
	Number int `json:"revision"`
	// Generation is the ManagedResource's when the revision was first seen.
	Generation int64       `json:"generation"`
	At         metav1.Time `json:"at,omitzero"`
	By         string      `json:"by,omitempty"`
	Gap        Gap         `json:"gap,omitempty"`
	Payload
	Changes
	// ReturnsTo is the number of a healthy revision whose payload this one has brought back.
	ReturnsTo int `json:"returnsTo,omitzero"`
	// Outcome is the ManagedResource's state when the next rollout was admitted. The current revision has none.
	Outcome health.State `json:"outcome,omitempty"`
	// Unverified is set if the revision comes from an annotation that lacked the webhook's signature.
	Unverified bool `json:"unverified,omitzero"`
}

// Gap says why a revision does not tell what its rollout changed.
type Gap string

// The gaps.
const (
	// Created is a ManagedResource's first payload. A creation does not pass the mutating webhook.
	Created Gap = "created"
	// Earlier was there when the record began.
	Earlier Gap = "earlier"
	// Unseen came while the webhook was off or away.
	Unseen Gap = "unseen"
	// Edited came by one or more edits of a Secret in place.
	Edited Gap = "edited"
	// Blind passed the webhook, which could not read both payloads.
	Blind Gap = "blind"
)

// annotation is the stored form of a Record.
type annotation struct {
	// UID is the ManagedResource's. Nobody knows it before the creation, so no record can come with one.
	UID       types.UID      `json:"uid"`
	Revisions jsontext.Value `json:"revisions"`
	Signature string         `json:"signature,omitempty"`
}

var (
	errGarbled = errors.New("it is garbled")
	errForeign = errors.New("it was written for another object, as after a copy or a restore")
)

// Of returns a stored ManagedResource's history. If the annotation does not end with the present payload, it adds a
// revision that says so. digest is that of the Secrets as they are now, or empty if they have not been read.
func Of(mr *resourcesv1alpha1.ManagedResource, digest string) *Record {
	r := &Record{uid: mr.UID}
	r.Discarded = r.read(mr)
	present := Revision{Generation: mr.Generation, Payload: PayloadOf(mr, digest)}
	if len(r.Revisions) == 0 {
		if present.Number, present.Gap = 1, Earlier; mr.Generation == 1 {
			present.At, present.Gap = mr.CreationTimestamp, Created
		}
		r.Revisions = []Revision{present}
		return r
	}
	switch last := r.Current(); {
	case !last.sameSpec(present.Payload):
		present.Gap = Unseen
	case !last.Same(present.Payload):
		present.Gap = Edited
	default:
		if last.Digest == "" {
			last.Digest = digest
		}
		return r
	}
	r.Add(present, health.Unknown)
	return r
}

func (r *Record) read(mr *resourcesv1alpha1.ManagedResource) error {
	encoded := mr.Annotations[v1alpha1.AnnotationHistory]
	if encoded == "" {
		return nil
	}
	var (
		stored    annotation
		revisions []Revision
	)
	if len(encoded) > MaxBytes || json.Unmarshal([]byte(encoded), &stored) != nil || json.Unmarshal(stored.Revisions, &revisions) != nil || len(revisions) == 0 {
		return errGarbled
	}
	if stored.UID != mr.UID {
		return errForeign
	}
	const highest = 1 << 30
	previous := 0
	for i, revision := range revisions {
		if revision.Number <= previous || revision.Number > highest {
			return errGarbled
		}
		previous, revisions[i].Unverified = revision.Number, revision.Unverified || stored.Signature == ""
	}
	r.Revisions, r.stored, r.storedUntil = revisions, stored, previous
	return nil
}

// Current returns the last revision.
func (r *Record) Current() *Revision { return &r.Revisions[len(r.Revisions)-1] }

// Find returns the revision with that number, or nil.
func (r *Record) Find(number int) *Revision {
	return r.last(func(revision *Revision) bool { return revision.Number == number })
}

func (r *Record) last(wanted func(*Revision) bool) *Revision {
	for i := range slices.Backward(r.Revisions) {
		if wanted(&r.Revisions[i]) {
			return &r.Revisions[i]
		}
	}
	return nil
}

// Add ends the current revision with the outcome, and gives the next one its number.
func (r *Record) Add(next Revision, outcome health.State) {
	ended := r.Current()
	ended.Outcome, next.Number = outcome, ended.Number+1
	if earlier := r.Fallback(next.Payload); earlier != nil && !ended.Same(next.Payload) {
		next.ReturnsTo = earlier.Number
	}
	r.Revisions = append(r.Revisions, next)
}

// Clone returns a record to which revisions can be added without changing this one.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Revisions = slices.Clone(r.Revisions)
	return &clone
}
