package history

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/text"
)

// Payload is what it takes to return to a revision, and to recognise such a return.
type Payload struct {
	Secrets      []string          `json:"secrets,omitempty"`
	Class        string            `json:"class,omitempty"`
	InjectLabels map[string]string `json:"injectLabels,omitempty"`
	// Oversized is a hash that stands for the Secrets' names and the labels if there is no room for them.
	Oversized string `json:"oversized,omitempty"`
	// Digest stands for the Secrets' content. It is empty if that is not known.
	Digest string `json:"digest,omitempty"`
}

// PayloadOf takes the digest of the ManagedResource's Secrets, which may be empty.
func PayloadOf(mr *resourcesv1alpha1.ManagedResource, digest string) Payload {
	p := Payload{Class: ptr.Deref(mr.Spec.Class, ""), InjectLabels: mr.Spec.InjectLabels, Secrets: secretsOf(mr)}
	if encoded := marshal(p); len(encoded) > mostPayloadBytes {
		p = Payload{Class: text.Truncate(p.Class, validation.DNS1123LabelMaxLength), Oversized: short(sha256.Sum256(encoded))}
	}
	p.Digest = digest
	return p
}

func secretsOf(mr *resourcesv1alpha1.ManagedResource) (names []string) {
	for _, ref := range mr.Spec.SecretRefs {
		names = append(names, ref.Name)
	}
	return names
}

// Same reports whether both give the same objects to the same target. Without both digests it goes by the names.
func (p Payload) Same(other Payload) bool {
	if p.Digest == "" || other.Digest == "" {
		return p.sameSpec(other)
	}
	return p.Digest == other.Digest && p.sameSettings(other)
}

func (p Payload) sameSpec(other Payload) bool {
	return slices.Equal(p.Secrets, other.Secrets) && p.sameSettings(other)
}

func (p Payload) sameSettings(other Payload) bool {
	return p.Class == other.Class && p.Oversized == other.Oversized && maps.Equal(p.InjectLabels, other.InjectLabels)
}

// Digest sums up the content of Secrets, one after the other. The zero value stands for no Secret.
type Digest [sha256.Size]byte

// Add takes in the next Secret's keys and their stored bytes, but not its name.
func (d *Digest) Add(secret *corev1.Secret) {
	sum := sha256.New()
	sum.Write(d[:])
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		sum.Write(fmt.Appendf(nil, "%q %d ", key, len(secret.Data[key])))
		sum.Write(secret.Data[key])
	}
	sum.Sum(d[:0])
}

func (d *Digest) String() string { return short(*d) }

func short(sum [sha256.Size]byte) string { return hex.EncodeToString(sum[:8]) }
