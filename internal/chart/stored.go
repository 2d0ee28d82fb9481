package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

const firstRevision = 1

// record is the content of v1alpha1.AnnotationChart.
type record struct {
	Revision  int    `json:"revision"`
	Namespace string `json:"namespace"`
	// Input is a digest of what the payload was rendered from.
	Input string `json:"input"`
	// Payload is a digest of spec.secretRefs, which a rollback or another writer changes without this record.
	Payload string `json:"payload"`
}

// Stored is what an upgrade needs to know of the ManagedResource that it replaces. The zero value means an install.
type Stored struct {
	mr     *resourcesv1alpha1.ManagedResource
	record record
	files  files
	// unread is why files is empty.
	unread error

	kinds sets.Set[schema.GroupVersionKind]
	// unplaced are the objects without a namespace. usesDefault is set if one of them is known to need one.
	unplaced    sets.Set[identity]
	usesDefault bool
	// namespaces tells for each Namespace whether newNamespace has made it.
	namespaces map[string]bool
	// webhooks holds the webhooksDigest of each webhook configuration.
	webhooks        map[identity]string
	hasLastingHooks bool
}

// ReadStored reads a ManagedResource's record and payload. A payload that is gone or damaged is no error, because a new
// one repairs that.
func ReadStored(ctx context.Context, reader client.Reader, mr *resourcesv1alpha1.ManagedResource) (*Stored, error) {
	s := &Stored{mr: mr}
	if json.Unmarshal([]byte(mr.Annotations[v1alpha1.AnnotationChart]), &s.record) != nil || s.record.Revision < firstRevision {
		s.record = record{Revision: firstRevision}
	}
	secrets := make([]*corev1.Secret, len(mr.Spec.SecretRefs))
	for i, ref := range mr.Spec.SecretRefs {
		secrets[i] = &corev1.Secret{}
		if err := reader.Get(ctx, client.ObjectKey{Namespace: mr.Namespace, Name: ref.Name}, secrets[i]); apierrors.IsNotFound(err) {
			s.unread = fmt.Errorf("Secret %q does not exist", ref.Name)
		} else if err != nil {
			return nil, fmt.Errorf("reading the stored payload: %w", err)
		}
	}
	if s.unread == nil {
		s.files, s.unread = unpack(ctx, secrets)
	}
	s.index()
	return s, nil
}

// Namespace returns .Release.Namespace of the stored revision, if it is on record.
func (s *Stored) Namespace() string { return s.record.Namespace }

// unpack keeps the text, where managedresources.Decode would hold all objects at once and give each a namespace.
func unpack(ctx context.Context, secrets []*corev1.Secret) (files, error) {
	if err := managedresources.CheckLimitsContext(ctx, secrets); err != nil {
		return nil, err
	}
	texts := files{}
	for _, secret := range secrets {
		for key, data := range secret.Data {
			source := managedresources.Source{Secret: secret.Name, Key: key}.String()
			if strings.HasSuffix(key, resourcesv1alpha1.BrotliCompressionSuffix) {
				var err error
				if data, err = io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(data)), managedresources.MaxBytes)); err != nil {
					return nil, fmt.Errorf("%s is damaged", source)
				}
			}
			texts[source] = string(data)
		}
	}
	return texts, nil
}

func (s *Stored) index() {
	s.kinds, s.unplaced = sets.New[schema.GroupVersionKind](), sets.New[identity]()
	s.namespaces, s.webhooks = map[string]bool{}, map[identity]string{}
	for _, obj := range s.files.objects() {
		id := identify(obj)
		s.kinds.Insert(obj.GroupVersionKind())
		s.hasLastingHooks = s.hasLastingHooks || outlastsItsRevision(obj)
		switch {
		case id.namespace != "" && obj.GetNamespace() == "":
			s.unplaced.Insert(id)
			s.usesDefault = s.usesDefault || kinds.IsBuiltIn(id.kind)
		case id.kind == kinds.Namespace:
			s.namespaces[id.name] = digest(obj.Object) == digest(newNamespace(id.name).Object)
		case isWebhookConfiguration(obj):
			s.webhooks[id] = webhooksDigest(obj)
		}
	}
}

// nextRevision is still the first while the resource manager has never applied a payload, so that the install hooks of
// a failed install get their turn.
func (s *Stored) nextRevision() int {
	if s.mr == nil || s.record.Revision == firstRevision && s.mr.Status.SecretsDataChecksum == nil && len(s.mr.Status.Resources) == 0 {
		return firstRevision
	}
	return s.record.Revision + 1
}

func (s *Stored) manifests() (manifests managedresources.Manifests, _ error) {
	for name, text := range s.files {
		if err := manifests.AddRaw(name, []byte(text)); err != nil {
			return manifests, err
		}
	}
	return manifests, nil
}
