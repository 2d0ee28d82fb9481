package guard

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/preflight"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// Cluster is what rules may read of the cluster that holds the judged object. What does not exist is nil, and an error
// means that the answer is not known.
type Cluster interface {
	Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error)
	ManagedResource(ctx context.Context, namespace, name string) (*resourcesv1alpha1.ManagedResource, error)
	// EachManagedResource visits those of a namespace.
	EachManagedResource(ctx context.Context, namespace string, visit func(*resourcesv1alpha1.ManagedResource)) error
	NamespaceLabels(ctx context.Context, namespace string) (map[string]string, error)
	// ShootOf returns the Shoot whose control plane is in that namespace of a seed. It may be stale.
	ShootOf(ctx context.Context, namespace string) (*gardencorev1beta1.Shoot, error)
	// CloudProfile returns the spec of the Shoot's CloudProfile or NamespacedCloudProfile.
	CloudProfile(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.CloudProfileSpec, error)
	// RegisteredSeed returns the Seed that a ManagedSeed makes of the Shoot.
	RegisteredSeed(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.Seed, error)
	// Preflight returns what a seed has reported to this garden of its shoots.
	Preflight(ctx context.Context, seed string) (*preflight.Results, error)
	// Target returns the cluster that the ManagedResource's payload goes to.
	Target(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (plan.Target, error)
	// RunChecks runs checks in this cluster, and in the shoot of the subject's namespace.
	RunChecks(ctx context.Context, subject health.Subject, checks []health.Check, now time.Time) []health.Result
}
