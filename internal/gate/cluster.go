package gate

import (
	"context"
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// Cluster is the cluster that holds the judged object. Here and in Target, what does not exist is nil, and an error
// means that the answer is not known.
type Cluster interface {
	Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error)
	NamespaceLabels(ctx context.Context, namespace string) (map[string]string, error)
	// ShootOf returns the Shoot whose control plane is in that namespace of a seed. It may be stale.
	ShootOf(ctx context.Context, namespace string) (*gardencorev1beta1.Shoot, error)
	// CloudProfile returns the spec of the Shoot's CloudProfile or NamespacedCloudProfile.
	CloudProfile(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.CloudProfileSpec, error)
	// RegisteredSeed returns the Seed that a ManagedSeed makes of the Shoot.
	RegisteredSeed(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.Seed, error)
	// Target returns the cluster that the ManagedResource's payload goes to.
	Target(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (Target, error)
	// RunChecks runs checks in this cluster, and in the shoot of the subject's namespace.
	RunChecks(ctx context.Context, subject health.Subject, checks []health.Check, now time.Time) []health.Result
}

// TargetOf tells where a ManagedResource's class sends its payload. In the namespace "garden", the shoot is the
// virtual garden.
func TargetOf(mr *resourcesv1alpha1.ManagedResource) (where health.Target, known bool) {
	switch ptr.Deref(mr.Spec.Class, "") {
	case v1beta1constants.SeedResourceManagerClass:
		return health.TargetSeed, true
	case "":
		return health.TargetShoot, true
	default:
		return "", false
	}
}

// Target is a cluster that payloads are applied to. Its methods are called concurrently.
type Target interface {
	Kind(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error)
	// Get returns an object that the caller must not change.
	Get(ctx context.Context, ref managedresources.Ref) (*unstructured.Unstructured, error)
	// IsAutoscaled reports whether a HorizontalPodAutoscaler scales the object.
	IsAutoscaled(ctx context.Context, ref managedresources.Ref) (bool, error)
	// MayDryRun is false if healthgate has been installed without the rights for dry runs of the kind.
	MayDryRun(ctx context.Context, gvk schema.GroupVersionKind) bool
	// DryRun returns the API server's error for creating or updating the object, or ErrNoDryRun.
	DryRun(ctx context.Context, obj *unstructured.Unstructured, create bool) error
}

// Kind is what a target knows about a kind in one version.
type Kind struct {
	Served, ClusterScoped bool
}

var (
	// ErrUnknownTarget means that healthgate has no way into a cluster.
	ErrUnknownTarget = errors.New("healthgate cannot see the target cluster")
	// ErrNoDryRun means that the target does no dry run of this object, by design.
	ErrNoDryRun = errors.New("no dry run")
)

// unreachable stands in for a target that cannot be had. It knows the built-in kinds.
type unreachable struct{ cause error }

func (t unreachable) Kind(_ context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	if !kinds.IsBuiltInGroup(gvk.Group) {
		return Kind{}, t.cause
	}
	return BuiltInKind(gvk), nil
}

func (t unreachable) Get(context.Context, managedresources.Ref) (*unstructured.Unstructured, error) {
	return nil, t.cause
}

func (t unreachable) IsAutoscaled(context.Context, managedresources.Ref) (bool, error) {
	return false, t.cause
}

func (t unreachable) MayDryRun(context.Context, schema.GroupVersionKind) bool { return true }

func (t unreachable) DryRun(context.Context, *unstructured.Unstructured, bool) error { return t.cause }

// BuiltInKind answers Target.Kind for a built-in group, without a cluster.
func BuiltInKind(gvk schema.GroupVersionKind) Kind {
	return Kind{Served: kinds.IsServed(gvk), ClusterScoped: kinds.IsClusterScoped(gvk.GroupKind())}
}
