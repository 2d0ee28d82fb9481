package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/documents"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/managedresources"
)

// Reader reads the payload Secrets of one namespace, and the target. It reads each thing at most once, so that all who
// ask see the same state. All that it keeps is paid for from its lease.
type Reader struct {
	// StoredSecrets holds, by name, the Secrets that the stored payload has instead of those that are read, and nil for one that
	// it lacks. It must be set before the first read.
	StoredSecrets map[string]*corev1.Secret

	getSecret func(ctx context.Context, name string) (*corev1.Secret, error)
	target    Target
	documents *managedresources.Cache
	lease     *load.Lease

	secrets *parallel.Memo[string, *corev1.Secret]
	// paidSecrets holds those that the lease has paid for, and secretBytes the size of all that were read.
	paidSecrets *parallel.Memo[*corev1.Secret, struct{}]
	secretBytes atomic.Int64
	kinds       parallel.Memo[schema.GroupVersionKind, Kind]
	objects     parallel.Memo[managedresources.Ref, *unstructured.Unstructured]
	lists       parallel.Memo[Selection, []*unstructured.Unstructured]
	gaps        gapLog
}

// NewReader takes a function that returns nil for a Secret that does not exist. documents may be nil.
func NewReader(getSecret func(ctx context.Context, name string) (*corev1.Secret, error), target Target, documents *managedresources.Cache, lease *load.Lease) *Reader {
	return &Reader{
		getSecret: getSecret, target: target, documents: documents, lease: lease,
		secrets: &parallel.Memo[string, *corev1.Secret]{}, paidSecrets: &parallel.Memo[*corev1.Secret, struct{}]{},
	}
}

// Kind returns what the target knows about a kind.
func (r *Reader) Kind(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	return r.kinds.Get(gvk, func() (Kind, error) { return r.target.Kind(ctx, gvk) })
}

// Live returns an object of the target, or nil if it does not exist. The caller must not change it.
func (r *Reader) Live(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	return r.objects.Get(ref, func() (*unstructured.Unstructured, error) {
		live, err := r.target.Get(ctx, ref)
		if live == nil {
			r.gaps.addIfForbidden(ref.GroupKind(), NotReadable, err)
			return nil, err
		}
		if err := r.lease.Use(documents.SizeOf(live.Object).Bytes); err != nil {
			return nil, err
		}
		return live, nil
	})
}

// List returns the selected objects of the target. With an error it returns those that it has read until then. The
// caller must change neither the list nor its objects.
func (r *Reader) List(ctx context.Context, selection Selection) ([]*unstructured.Unstructured, error) {
	return r.lists.Get(selection, func() (list []*unstructured.Unstructured, err error) {
		err = r.target.Each(ctx, selection, func(live *unstructured.Unstructured) error {
			if err := r.lease.Use(documents.SizeOf(live.Object).Bytes); err != nil {
				return err
			}
			list = append(list, live)
			return nil
		})
		r.gaps.addIfForbidden(selection.GroupKind(), NotListable, err)
		return list, err
	})
}

// Outline reads a ManagedResource's payload as managedresources.Outline does.
func (r *Reader) Outline(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (payload *Payload) {
	err := r.withMemory(ctx, func(ctx context.Context) error {
		payload = r.payload(ctx, mr, nil, managedresources.Outline, managedresources.DecodeOptions{Equivalences: mr.Spec.Equivalences})
		return payload.Err
	})
	if r.lease.Trim(0); err != nil {
		return unreadPayload(payload.Missing, err)
	}
	return payload
}

// OutlineOfAnother is Outline for a reader that is in use, and so cannot wait for memory.
func (r *Reader) OutlineOfAnother(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) *Payload {
	return r.payload(load.WithLease(ctx, r.lease), mr, nil, managedresources.Outline, managedresources.DecodeOptions{Equivalences: mr.Spec.Equivalences})
}

// withMemory calls work until it has had the memory that it needs. It is called before the reader is shared.
func (r *Reader) withMemory(ctx context.Context, work func(context.Context) error) error {
	ctx = load.WithLease(ctx, r.lease)
	return r.lease.Run(ctx, func() error {
		err := work(ctx)
		if errors.Is(err, load.ErrNoRoom) {
			r.paidSecrets = &parallel.Memo[*corev1.Secret, struct{}]{}
			// Secrets no larger than a request may wait with it, which spares reading them again.
			if r.secretBytes.Load() > 64<<10 {
				r.secrets = &parallel.Memo[string, *corev1.Secret]{}
				r.secretBytes.Store(0)
			}
		}
		return err
	})
}

type decodeFunc func(context.Context, []*corev1.Secret, managedresources.DecodeOptions) (*managedresources.Payload, error)

func (r *Reader) payload(
	ctx context.Context, mr *resourcesv1alpha1.ManagedResource, instead map[string]*corev1.Secret, decode decodeFunc, opts managedresources.DecodeOptions,
) *Payload {
	secrets, missing, err := r.secretsOf(ctx, mr, instead)
	if err != nil {
		return unreadPayload(nil, err)
	}
	opts.Cache = r.documents
	opts.IsClusterScoped = func(gvk schema.GroupVersionKind) bool {
		kind, _ := r.Kind(ctx, gvk) // Like the resource manager, take an unknown kind to be namespaced.
		return kind.ClusterScoped
	}
	decoded, err := decode(ctx, secrets, opts)
	if err != nil {
		return unreadPayload(missing, err)
	}
	mutable := slices.ContainsFunc(secrets, func(secret *corev1.Secret) bool { return secret.Immutable == nil || !*secret.Immutable })
	return &Payload{Payload: decoded, Secrets: secrets, Missing: missing, Mutable: mutable}
}

// secretsOf returns those that a ManagedResource refers to, and the names of those that do not exist. It stops once
// their plain text alone is past the limit, which is all that decoding needs in order to say so. The Secrets in
// instead take the place of those of the same names.
func (r *Reader) secretsOf(
	ctx context.Context, mr *resourcesv1alpha1.ManagedResource, instead map[string]*corev1.Secret,
) (secrets []*corev1.Secret, missing []string, _ error) {
	plainBytes := 0
	for refs := range slices.Chunk(mr.Spec.SecretRefs, parallel.AtOnce) {
		if err := r.fetch(ctx, refs); err != nil {
			return nil, nil, err
		}
		for _, ref := range refs {
			secret, err := r.secret(ctx, ref.Name)
			if err != nil {
				return nil, nil, fmt.Errorf("reading Secret %q: %w", ref.Name, err)
			}
			if other, ok := instead[ref.Name]; ok {
				secret = other
			}
			if secret == nil {
				missing = append(missing, ref.Name)
				continue
			}
			if _, err := r.paidSecrets.Get(secret, func() (struct{}, error) { return struct{}{}, r.lease.Use(int64(secret.Size())) }); err != nil {
				return nil, nil, err
			}
			secrets = append(secrets, secret)
			if plainBytes += plainSize(secret); plainBytes > managedresources.MaxBytes {
				return secrets, missing, nil
			}
		}
	}
	return secrets, missing, nil
}

func plainSize(secret *corev1.Secret) (size int) {
	for key, content := range secret.Data {
		if !strings.HasSuffix(key, resourcesv1alpha1.BrotliCompressionSuffix) {
			size += len(content)
		}
	}
	return size
}

// fetch reads Secrets side by side. Their size is known only afterwards, so for more than the two of an everyday update
// it first makes room for the largest: as the API server sends them, and decoded.
func (r *Reader) fetch(ctx context.Context, refs []corev1.LocalObjectReference) error {
	if more := len(refs) - 2; more > 0 {
		if err := r.lease.Reserve(int64(more) * 2 * corev1.MaxSecretSize); err != nil {
			return err
		}
	}
	// The reader keeps each answer, so whoever needs the Secret meets any error again.
	parallel.Each(refs, func(_ int, ref corev1.LocalObjectReference) { _, _ = r.secret(ctx, ref.Name) })
	return nil
}

func (r *Reader) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	return r.secrets.Get(name, func() (*corev1.Secret, error) {
		secret, err := r.getSecret(ctx, name)
		r.secretBytes.Add(int64(secret.Size()))
		return secret, err
	})
}

// checkLimits tells whether the stored payload is past the limits, without parsing it.
func (r *Reader) checkLimits(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) error {
	secrets, _, err := r.secretsOf(ctx, mr, r.StoredSecrets)
	return cmp.Or(err, managedresources.CheckLimitsContext(ctx, secrets))
}
