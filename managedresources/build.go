package managedresources

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
)

// ErrEmpty means that there is no object to ship. Applying that would delete everything.
var ErrEmpty = errors.New("the payload is empty, which would delete everything")

const (
	labelCollectable = resourcemanager.LabelCollectable
	labelOwner       = history.LabelOwner
)

// Bundle is a ManagedResource and its Secrets, ready to be written.
type Bundle struct {
	ManagedResource *resourcesv1alpha1.ManagedResource
	// Secrets are immutable, and named after their content.
	Secrets []*corev1.Secret
}

// Build packs the manifests into as many Secrets as they need. The same objects give the same names, whatever their
// order and formatting.
func Build(key types.NamespacedName, manifests Manifests, options Options) (*Bundle, error) {
	if problems := slices.Concat(validation.IsDNS1123Label(key.Namespace), validation.IsDNS1123Subdomain(key.Name)); len(problems) > 0 {
		return nil, fmt.Errorf("%q is no valid namespace and name: %s", key, problems[0])
	}
	docs, err := manifests.canonical()
	if err != nil {
		return nil, err
	}
	parts, err := pack(docs)
	if err != nil {
		return nil, err
	}

	mr := &resourcesv1alpha1.ManagedResource{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: maps.Clone(options.Labels), Annotations: map[string]string{}},
		Spec: resourcesv1alpha1.ManagedResourceSpec{
			Class: unlessZero(options.Class), InjectLabels: maps.Clone(options.InjectLabels), KeepObjects: options.KeepObjects,
			ForceOverwriteLabels: unlessZero(options.ForceOverwriteLabels), ForceOverwriteAnnotations: unlessZero(options.ForceOverwriteAnnotations),
		},
	}
	mr.SetGroupVersionKind(kinds.ManagedResource)
	bundle := &Bundle{ManagedResource: mr}
	for _, part := range parts {
		secret := &corev1.Secret{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: key.Namespace, Name: secretName(key.Name, options.PrefixSecrets, part.text),
				Labels: map[string]string{labelCollectable: "true", labelOwner: hash(key.Name, 32)},
			},
			Type: corev1.SecretTypeOpaque, Immutable: new(true), Data: map[string][]byte{resourcesv1alpha1.CompressedDataKey: part.packed},
		}
		bundle.Secrets = append(bundle.Secrets, secret)
		mr.Spec.SecretRefs = append(mr.Spec.SecretRefs, corev1.LocalObjectReference{Name: secret.Name})
		mr.Annotations[resourcemanager.SecretReference(secret.Name)] = secret.Name
	}
	return bundle, nil
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func hash(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}

// secretName hashes the unpacked text, so that another version of the compressor starts no rollout.
func secretName(owner string, prefixed bool, text string) string {
	suffix := "-" + hash(owner+"\n"+text, 16)
	if prefixed {
		owner = "managedresource-" + owner
	}
	return strings.TrimRight(owner[:min(len(owner), validation.DNS1123SubdomainMaxLength-len(suffix))], ".-") + suffix
}

type document struct {
	name, text string
}

// canonical returns each object once, as YAML, in a fixed order.
func (m Manifests) canonical() ([]document, error) {
	docs, size := slices.Clone(m.docs), 0
	for _, doc := range docs {
		size += len(doc.text)
	}
	slices.SortFunc(docs, func(a, b document) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.text, b.text)) })
	docs = slices.Compact(docs)
	for i := 1; i < len(docs); i++ {
		if docs[i].name == docs[i-1].name {
			return nil, fmt.Errorf("there are two different copies of %s", docs[i].name)
		}
	}
	switch {
	case len(docs) == 0:
		return nil, ErrEmpty
	case len(docs) > MaxObjects || size > MaxBytes:
		return nil, fmt.Errorf("%w: the limits are %d objects and %d MiB", ErrTooLarge, MaxObjects, MaxBytes>>20)
	default:
		return docs, nil
	}
}

type part struct {
	text   string
	packed []byte
}

// pack halves the documents until each part fits into a Secret.
func pack(docs []document) ([]part, error) {
	var text strings.Builder
	for _, doc := range docs {
		text.WriteString(doc.text)
	}
	var packed bytes.Buffer
	writer := brotli.NewWriter(&packed)
	if _, err := io.WriteString(writer, text.String()); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	switch {
	case packed.Len() <= corev1.MaxSecretSize:
		return []part{{text.String(), packed.Bytes()}}, nil
	case len(docs) == 1:
		return nil, fmt.Errorf("%w: %s alone does not fit into a Secret", ErrTooLarge, docs[0].name)
	}
	first, firstErr := pack(docs[:len(docs)/2])
	second, secondErr := pack(docs[len(docs)/2:])
	return append(first, second...), cmp.Or(firstErr, secondErr)
}
