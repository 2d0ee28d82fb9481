package plan

import (
	"context"
	"fmt"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/managedresources"
)

// Reader reads the payload Secrets of one namespace, and the target. It reads each thing at most once, so that all who
// ask see the same state.
type Reader struct {
	getSecret func(ctx context.Context, name string) (*corev1.Secret, error)
	target    Target
	documents *managedresources.Cache

	secrets parallel.Memo[string, *corev1.Secret]
	kinds   parallel.Memo[schema.GroupVersionKind, Kind]
	objects parallel.Memo[managedresources.Ref, *unstructured.Unstructured]
}

// NewReader takes a function that returns nil for a Secret that does not exist. documents may be nil.
func NewReader(getSecret func(ctx context.Context, name string) (*corev1.Secret, error), target Target, documents *managedresources.Cache) *Reader {
	return &Reader{getSecret: getSecret, target: target, documents: documents}
}

// Kind returns what the target knows about a kind.
func (r *Reader) Kind(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	return r.kinds.Get(gvk, func() (Kind, error) { return r.target.Kind(ctx, gvk) })
}

// Live returns an object of the target, or nil if it does not exist. The caller must not change it.
func (r *Reader) Live(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error) {
	return r.objects.Get(ref, func() (*unstructured.Unstructured, error) { return r.target.Get(ctx, ref) })
}

// Secrets returns those that a ManagedResource refers to, and the names of those that do not exist.
func (r *Reader) Secrets(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (secrets []*corev1.Secret, missing []string, _ error) {
	for _, ref := range mr.Spec.SecretRefs {
		switch secret, err := r.secret(ctx, ref.Name); {
		case err != nil:
			return nil, nil, fmt.Errorf("reading Secret %q: %w", ref.Name, err)
		case secret == nil:
			missing = append(missing, ref.Name)
		default:
			secrets = append(secrets, secret)
		}
	}
	return secrets, missing, nil
}

func (r *Reader) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	return r.secrets.Get(name, func() (*corev1.Secret, error) { return r.getSecret(ctx, name) })
}

// Payload decodes a ManagedResource's Secrets. The equivalences say which kinds name the same object.
func (r *Reader) Payload(ctx context.Context, mr *resourcesv1alpha1.ManagedResource, equivalences [][]metav1.GroupKind) *Payload {
	secrets, missing, err := r.Secrets(ctx, mr)
	if err != nil {
		return unreadPayload(nil, err)
	}
	decoded, err := managedresources.Decode(ctx, secrets, managedresources.DecodeOptions{
		Equivalences: equivalences,
		Cache:        r.documents,
		IsClusterScoped: func(gvk schema.GroupVersionKind) bool {
			kind, _ := r.Kind(ctx, gvk) // Like the resource manager, take an unknown kind to be namespaced.
			return kind.ClusterScoped
		},
	})
	if err != nil {
		return unreadPayload(missing, err)
	}
	return &Payload{Payload: decoded, Missing: missing}
}
