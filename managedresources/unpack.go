package managedresources

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/documents"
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
	_, _, err := unpack(secrets)
	return err
}

type sourcedDocument struct {
	documents.Document
	source Source
}

// unpack cuts the Secrets into documents. It applies every limit, so that nothing is parsed in vain.
func unpack(secrets []*corev1.Secret) (docs []sourcedDocument, defects []Defect, err error) {
	room := int64(MaxBytes)
	for _, secret := range secrets {
		for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
			whole := Source{Secret: secret.Name, Key: key, Bytes: secret.Data[key]}
			text, err := decompress(whole, room)
			if room -= int64(len(text)); room < 0 {
				return nil, nil, fmt.Errorf("%w: it unpacks to more than %d MiB at %s", ErrTooLarge, MaxBytes>>20, whole)
			}
			if err != nil {
				defects = append(defects, Defect{Source: whole, Problem: "the Brotli stream is damaged or cut short", Stalls: true})
				continue
			}
			number := 0
			for doc := range documents.Split(text) {
				if len(docs) == MaxObjects {
					return nil, nil, fmt.Errorf("%w: it has more than %d objects at %s", ErrTooLarge, MaxObjects, whole)
				}
				number++
				docs = append(docs, sourcedDocument{doc, Source{secret.Name, key, number, doc.Line, doc.Bytes}})
			}
		}
	}
	return docs, defects, checkAliases(docs, room)
}

// decompress stops one byte past the room that is left.
func decompress(key Source, room int64) ([]byte, error) {
	if !strings.HasSuffix(key.Key, resourcesv1alpha1.BrotliCompressionSuffix) {
		return key.Bytes, nil
	}
	return io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(key.Bytes)), room+1))
}

func checkAliases(docs []sourcedDocument, room int64) error {
	var meter documents.Meter
	for i := range docs {
		added, err := meter.Expansion(&docs[i].Document)
		if err != nil {
			return fmt.Errorf("%w: its documents with YAML aliases pass %d MiB or %d keys and items at %s",
				ErrTooLarge, documents.MaxAliasedBytes>>20, documents.MaxAliasedTokens, docs[i].source)
		}
		if room -= added; room < 0 {
			return fmt.Errorf("%w: YAML aliases expand it to more than %d MiB at %s", ErrTooLarge, MaxBytes>>20, docs[i].source)
		}
	}
	return nil
}
