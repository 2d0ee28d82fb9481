package chart

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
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

// Stored is what an upgrade needs to know of the ManagedResource that it replaces. The zero value means an install.
type Stored struct {
	mr      *resourcesv1alpha1.ManagedResource
	records records
	// current is the record of the payload that it has now. It is zero if there is none.
	current record
	files   files
	// unread is why files is empty.
	unread error

	// objects holds the digest of each.
	objects map[identity]string
	kinds   sets.Set[schema.GroupVersionKind]
	// runs are the hooks' Jobs and Pods, by the names that the chart gives them.
	runs []string
	// unplaced are the objects without a namespace. usesDefault is set if one of them is known to need one.
	unplaced    sets.Set[identity]
	usesDefault bool
	// webhooks holds the webhooksDigest of each webhook configuration.
	webhooks        map[identity]string
	hasLastingHooks bool
}

// ReadStored reads a ManagedResource's record and payload. A payload that is gone or damaged is no error, because a new
// one repairs that.
func ReadStored(ctx context.Context, reader client.Reader, mr *resourcesv1alpha1.ManagedResource) (*Stored, error) {
	s := &Stored{mr: mr, records: recordsOf(mr)}
	s.current = s.records.last(func(r record) bool { return r.Payload == payloadDigest(mr) })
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

// Namespace returns .Release.Namespace of the stored payload, or nothing. If only other payloads are on record, it
// guesses at the last of their namespaces in which this one has objects.
func (s *Stored) Namespace() (_ string, isGuess bool) {
	if s.current.Revision != 0 || len(s.records) == 0 {
		return s.current.Namespace, false
	}
	used := sets.New[string]()
	for id := range s.objects {
		used.Insert(id.namespace)
	}
	return s.records.last(func(r record) bool { return s.unread != nil || used.Has(r.Namespace) }).Namespace, true
}

// Runs names the Jobs and Pods that the payload runs as hooks.
func (s *Stored) Runs() ([]string, error) { return slices.Sorted(slices.Values(s.runs)), s.unread }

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
	s.objects, s.webhooks = map[identity]string{}, map[identity]string{}
	for _, obj := range s.files.objects() {
		id := identify(obj)
		s.objects[id] = digest(obj.Object)
		s.kinds.Insert(obj.GroupVersionKind())
		if annotations := obj.GetAnnotations(); IsHookRun(annotations) {
			s.runs = append(s.runs, identity{kind: id.kind, name: annotations[v1alpha1.AnnotationRunOf]}.String())
		}
		s.hasLastingHooks = s.hasLastingHooks || outlastsItsRevision(obj)
		switch {
		case id.namespace != "" && obj.GetNamespace() == "":
			s.unplaced.Insert(id)
			s.usesDefault = s.usesDefault || kinds.IsBuiltIn(id.kind)
		case isWebhookConfiguration(obj):
			s.webhooks[id] = webhooksDigest(obj)
		}
	}
}

// nextRevision is still the first while the resource manager has never applied a payload, so that the install hooks of
// a failed install get their turn.
func (s *Stored) nextRevision() int {
	if s.mr == nil || s.records.highest() == firstRevision && s.mr.Status.SecretsDataChecksum == nil && len(s.mr.Status.Resources) == 0 {
		return firstRevision
	}
	return s.records.highest() + 1
}

func (s *Stored) manifests() (manifests managedresources.Manifests, _ error) {
	for name, text := range s.files {
		if err := manifests.AddRaw(name, []byte(text)); err != nil {
			return manifests, err
		}
	}
	return manifests, nil
}
