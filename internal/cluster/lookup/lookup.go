// Package lookup implements guard.Cluster on a client.Reader, so that a live cluster, the caches and a set of files
// are searched in the same way.
package lookup

import (
	"context"
	"fmt"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	seedmanagementv1alpha1 "github.com/gardener/gardener/pkg/apis/seedmanagement/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// Scheme has every kind that healthgate reads as a Go type.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, apiregistrationv1.AddToScheme, v1alpha1.AddToScheme, releasesv1alpha1.AddToScheme,
		gardencorev1beta1.AddToScheme, extensionsv1alpha1.AddToScheme, resourcesv1alpha1.AddToScheme, seedmanagementv1alpha1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}()

// New returns an empty object of a kind that is in the Scheme.
func New(gvk schema.GroupVersionKind) client.Object {
	obj, err := Scheme.New(gvk)
	utilruntime.Must(err)
	return obj.(client.Object)
}

// Cluster implements guard.Cluster.
type Cluster struct {
	Reader client.Reader
	// Self is the same cluster, as the target of the class "seed".
	Self plan.Target
	// Shoots is nil if they cannot be reached.
	Shoots Shoots
	// Watched answers for a namespace if Reader does not, so that a denial never hangs on one read. It also tells that a
	// shoot is awake. It may be nil.
	Watched Getter
	// Preflights may be nil, and Reader then answers for it.
	Preflights Preflights
}

// Getter is the half of a client.Reader that reads one object.
type Getter interface {
	Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error
}

// Get returns the object, or nil if it or its kind does not exist.
func Get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) (*T, error) {
	obj := P(new(T))
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj); err != nil {
		return nil, unlessAbsent(err)
	}
	return obj, nil
}

// IsAbsent reports whether a read failed because the object or its kind does not exist.
func IsAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

func unlessAbsent(err error) error {
	if IsAbsent(err) {
		return nil
	}
	return err
}

// Secret implements guard.Cluster.
func (c Cluster) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	return Get[corev1.Secret](ctx, c.Reader, namespace, name)
}

// ManagedResource implements guard.Cluster.
func (c Cluster) ManagedResource(ctx context.Context, namespace, name string) (*resourcesv1alpha1.ManagedResource, error) {
	return Get[resourcesv1alpha1.ManagedResource](ctx, c.Reader, namespace, name)
}

// EachManagedResource implements guard.Cluster.
func (c Cluster) EachManagedResource(ctx context.Context, namespace string, visit func(*resourcesv1alpha1.ManagedResource)) error {
	return resourcemanager.Each(ctx, c.Reader, namespace, visit)
}

// NamespaceLabels implements guard.Cluster.
func (c Cluster) NamespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	namespace, err := Get[corev1.Namespace](ctx, c.Reader, "", name)
	if watched := new(corev1.Namespace); err != nil && c.getWatched(ctx, name, watched) {
		return watched.Labels, nil
	}
	if namespace == nil {
		return nil, err
	}
	return namespace.Labels, nil
}

// getWatched reports whether the cache has a cluster-scoped object. It answers at once, unless it has yet to sync.
func (c Cluster) getWatched(ctx context.Context, name string, into client.Object) bool {
	if c.Watched == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 50*time.Millisecond)
	defer cancel()
	return c.Watched.Get(ctx, client.ObjectKey{Name: name}, into) == nil
}

// ShootOf implements guard.Cluster.
func (c Cluster) ShootOf(ctx context.Context, namespace string) (*gardencorev1beta1.Shoot, error) {
	cluster, err := Get[extensionsv1alpha1.Cluster](ctx, c.Reader, "", namespace)
	if cluster == nil || len(cluster.Spec.Shoot.Raw) == 0 {
		return nil, err
	}
	var shoot gardencorev1beta1.Shoot
	if err := utiljson.Unmarshal(cluster.Spec.Shoot.Raw, &shoot); err != nil {
		return nil, fmt.Errorf("the Shoot in Cluster %q: %w", namespace, err)
	}
	return &shoot, nil
}

// ProfileOf names a Shoot's cloud profile.
func ProfileOf(shoot *gardencorev1beta1.Shoot) gardencorev1beta1.CloudProfileReference {
	//nolint:staticcheck // Stored Shoots may still have only the deprecated field.
	return ptr.Deref(shoot.Spec.CloudProfile, gardencorev1beta1.CloudProfileReference{Name: ptr.Deref(shoot.Spec.CloudProfileName, "")})
}

// CloudProfile implements guard.Cluster.
func (c Cluster) CloudProfile(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.CloudProfileSpec, error) {
	ref := ProfileOf(shoot)
	if ref.Kind != v1beta1constants.CloudProfileReferenceKindNamespacedCloudProfile {
		return c.globalProfile(ctx, ref.Name)
	}
	own, err := Get[gardencorev1beta1.NamespacedCloudProfile](ctx, c.Reader, shoot.Namespace, ref.Name)
	if own == nil {
		return nil, err
	}
	if merged := &own.Status.CloudProfileSpec; len(merged.Kubernetes.Versions) > 0 {
		return merged, nil
	}
	// Gardener has not merged it with its parent yet. The first entry of a version counts.
	parent, err := c.globalProfile(ctx, own.Spec.Parent.Name)
	if parent == nil {
		return nil, err
	}
	parent.Kubernetes.Versions = slices.Concat(ptr.Deref(own.Spec.Kubernetes, gardencorev1beta1.KubernetesSettings{}).Versions, parent.Kubernetes.Versions)
	parent.MachineImages = slices.Concat(own.Spec.MachineImages, parent.MachineImages)
	return parent, nil
}

func (c Cluster) globalProfile(ctx context.Context, name string) (*gardencorev1beta1.CloudProfileSpec, error) {
	if name == "" {
		return nil, nil
	}
	profile, err := Get[gardencorev1beta1.CloudProfile](ctx, c.Reader, "", name)
	if profile == nil {
		return nil, err
	}
	return &profile.Spec, nil
}

// RegisteredSeed implements guard.Cluster.
func (c Cluster) RegisteredSeed(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.Seed, error) {
	// Gardener allows ManagedSeeds in this namespace only.
	if shoot.Namespace != v1beta1constants.GardenNamespace {
		return nil, nil
	}
	var managedSeeds seedmanagementv1alpha1.ManagedSeedList
	if err := c.Reader.List(ctx, &managedSeeds, client.InNamespace(shoot.Namespace)); err != nil {
		return nil, unlessAbsent(err)
	}
	for _, managedSeed := range managedSeeds.Items {
		if managedSeed.Spec.Shoot != nil && managedSeed.Spec.Shoot.Name == shoot.Name {
			return Get[gardencorev1beta1.Seed](ctx, c.Reader, "", managedSeed.Name)
		}
	}
	return nil, nil
}
