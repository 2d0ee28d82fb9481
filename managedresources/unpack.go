package managedresources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/load"
)

// The limits of a payload.
const (
	// MaxBytes counts the unpacked text, and what its YAML aliases stand for.
	MaxBytes   = 32 << 20
	MaxObjects = 10_000
)

// ErrTooLarge means that a payload is past the limits.
var ErrTooLarge = errors.New("the payload is too large")

// CheckLimits returns an error that wraps ErrTooLarge if Decode would. It parses nothing but documents with aliases.
func CheckLimits(secrets []*corev1.Secret) error {
	return CheckLimitsContext(context.Background(), secrets)
}

// CheckLimitsContext is CheckLimits with a context. Any other error means that the answer is not known.
func CheckLimitsContext(ctx context.Context, secrets []*corev1.Secret) error {
	u, err := unpack(ctx, secrets)
	u.free()
	return err
}

type sourcedDocument struct {
	documents.Document
	source Source
}

// bookkeeping is the memory that is counted for each key and document besides its content: its source, its place in
// the indexes, and a finding about it.
const bookkeeping = 1 << 10

// unpacked is a payload that has been cut into documents.
type unpacked struct {
	docs    []sourcedDocument
	defects []Defect

	lease *load.Lease
	// used is what has been taken from the lease for this payload, and textBytes is the unpacked text's part of that.
	used, textBytes int64
}

func (u *unpacked) use(bytes int64) error {
	err := u.lease.Use(bytes)
	if err == nil {
		u.used += bytes
	}
	return err
}

func (u *unpacked) free() { u.lease.Free(u.used) }

// storedKey is a key of a Secret, with the size of its text.
type storedKey struct {
	Source
	size    int64
	damaged bool
}

func (k storedKey) isCompressed() bool {
	return strings.HasSuffix(k.Key, resourcesv1alpha1.BrotliCompressionSuffix)
}

// unpack cuts the Secrets into documents. It applies every limit, so that nothing is parsed in vain. The result is
// never nil, and must be freed after an error too.
func unpack(ctx context.Context, secrets []*corev1.Secret) (*unpacked, error) {
	u := &unpacked{lease: load.LeaseOf(ctx)}
	keys, room, err := u.measure(ctx, secrets)
	if err != nil {
		return u, err
	}
	for _, key := range keys {
		text, err := u.textOf(ctx, key)
		if errors.Is(err, errDamaged) {
			u.defects = append(u.defects, Defect{Source: key.Source, Problem: err.Error(), Stalls: true})
			continue
		}
		if err != nil {
			return u, err
		}
		if err := u.split(key, text); err != nil {
			return u, err
		}
	}
	return u, u.checkAliases(room)
}

// measure keeps no text, so refusing a payload for its size takes little memory. room is what is left of MaxBytes.
func (u *unpacked) measure(ctx context.Context, secrets []*corev1.Secret) (keys []storedKey, room int64, _ error) {
	room = MaxBytes
	for _, secret := range secrets {
		if err := u.use(int64(len(secret.Data)) * bookkeeping); err != nil {
			return nil, 0, err
		}
		for _, name := range slices.Sorted(maps.Keys(secret.Data)) {
			key := storedKey{Source: Source{Secret: secret.Name, Key: name, Bytes: secret.Data[name]}, size: int64(len(secret.Data[name]))}
			if key.isCompressed() {
				var err error
				key.size, err = unpackedSize(ctx, key.Bytes, room)
				if key.damaged = errors.Is(err, errDamaged); err != nil && !key.damaged {
					return nil, 0, err
				}
			}
			if room -= key.size; room < 0 {
				return nil, 0, fmt.Errorf("%w: it unpacks to more than %d MiB at %s", ErrTooLarge, MaxBytes>>20, key.Source)
			}
			keys = append(keys, key)
		}
	}
	return keys, room, nil
}

func (u *unpacked) textOf(ctx context.Context, key storedKey) ([]byte, error) {
	switch {
	case key.damaged:
		return nil, errDamaged
	case !key.isCompressed():
		return key.Bytes, nil
	}
	if err := u.use(key.size); err != nil {
		return nil, err
	}
	u.textBytes += key.size
	return decompress(ctx, key.Bytes, key.size)
}

func (u *unpacked) split(key storedKey, text []byte) error {
	cost := documents.SplitCost(text)
	if err := u.lease.Use(cost); err != nil {
		return err
	}
	defer u.lease.Free(cost)
	number := 0
	for doc := range documents.Split(text) {
		if len(u.docs) == MaxObjects {
			return fmt.Errorf("%w: it has more than %d objects at %s", ErrTooLarge, MaxObjects, key.Source)
		}
		if err := u.use(bookkeeping); err != nil {
			return err
		}
		number++
		u.docs = append(u.docs, sourcedDocument{doc, Source{key.Secret, key.Key, number, doc.Line, doc.Bytes}})
	}
	return nil
}

func (u *unpacked) checkAliases(room int64) error {
	meter := documents.Meter{Lease: u.lease}
	for i := range u.docs {
		doc := &u.docs[i]
		added, err := meter.Expansion(&doc.Document)
		if errors.Is(err, documents.ErrTooMuchAliasing) {
			return fmt.Errorf("%w: its documents with YAML aliases pass %d MiB or %d keys and items at %s",
				ErrTooLarge, documents.MaxAliasedBytes>>20, documents.MaxAliasedTokens, doc.source)
		}
		if err != nil {
			return err
		}
		if room -= added; room < 0 {
			return fmt.Errorf("%w: YAML aliases expand it to more than %d MiB at %s", ErrTooLarge, MaxBytes>>20, doc.source)
		}
	}
	return nil
}
