package plan

import (
	"bytes"
	"crypto/sha256"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/managedresources"
)

// Payload is as much of a ManagedResource's payload as could be read.
type Payload struct {
	// Payload is empty if Err is set.
	*managedresources.Payload
	// Secrets are those that exist, in the order of the spec.
	Secrets []*corev1.Secret
	// Missing names the Secrets that do not exist.
	Missing []string
	// Mutable is set if one of its Secrets can be edited in place.
	Mutable bool
	Err     error

	documents parallel.Lazy[map[digest]bool]
}

type digest = [sha256.Size]byte

func unreadPayload(missing []string, err error) *Payload {
	return &Payload{Payload: &managedresources.Payload{}, Missing: missing, Err: err}
}

// Complete reports whether every Secret exists and could be read.
func (p *Payload) Complete() bool { return p.Err == nil && len(p.Missing) == 0 }

// Stalls reports whether the resource manager would never finish reading the payload.
func (p *Payload) Stalls() bool {
	return slices.ContainsFunc(p.Defects, func(defect managedresources.Defect) bool { return defect.Stalls })
}

// HasDocument reports whether the payload has a document with the same bytes, whether or not it parses.
func (p *Payload) HasDocument(document managedresources.Source) bool {
	// The final line break depends on whether another document follows.
	content := func(source managedresources.Source) digest {
		return sha256.Sum256(bytes.TrimRight(source.Bytes, "\r\n"))
	}
	return p.documents.Get(func() map[digest]bool {
		documents := map[digest]bool{}
		for _, obj := range p.Objects {
			documents[content(obj.Source)] = true
		}
		for _, defect := range p.Defects {
			documents[content(defect.Source)] = true
		}
		return documents
	})[content(document)]
}
