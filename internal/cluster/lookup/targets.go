package lookup

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/go-json-experiment/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// Shoots reaches the shoots of a seed by their namespace.
type Shoots interface {
	// Connect returns one shoot in two forms: for the rules, and for checks.
	Connect(ctx context.Context, namespace string) (plan.Target, client.Reader, error)
	// Disconnect ends all contact with a shoot until the next Connect.
	Disconnect(namespace string)
}

// Target implements guard.Cluster.
func (c Cluster) Target(ctx context.Context, mr *resourcesv1alpha1.ManagedResource) (plan.Target, error) {
	switch where, known := resourcemanager.TargetOf(mr); {
	case !known:
		return nil, plan.ErrUnknownTarget
	case where == health.TargetSeed:
		return c.Self, nil
	default:
		target, _, err := c.connect(ctx, mr.Namespace)
		return target, err
	}
}

func (c Cluster) connect(ctx context.Context, namespace string) (plan.Target, client.Reader, error) {
	if c.hibernates(ctx, namespace) {
		if c.Shoots != nil {
			c.Shoots.Disconnect(namespace)
		}
		return nil, nil, health.ErrHibernated
	}
	if c.Shoots == nil || namespace == "" {
		return nil, nil, plan.ErrUnknownTarget
	}
	return c.Shoots.Connect(ctx, namespace)
}

// hibernates runs before every read of a shoot, and a Cluster holds a whole cloud profile. So the cache may say no, and
// so may a failed read: if that is wrong, the shoot is only asked in vain, or once more than it had to be. Only the
// current state may say yes, which skips checks without a warning.
func (c Cluster) hibernates(ctx context.Context, namespace string) bool {
	if watched := new(extensionsv1alpha1.Cluster); c.getWatched(ctx, namespace, watched) && !saysHibernated(watched) {
		return false
	}
	cluster, _ := Get[extensionsv1alpha1.Cluster](ctx, c.Reader, "", namespace)
	return cluster != nil && saysHibernated(cluster)
}

// saysHibernated is IsHibernating without decoding the whole Shoot.
func saysHibernated(cluster *extensionsv1alpha1.Cluster) bool {
	var shoot struct {
		Spec struct {
			Hibernation struct {
				Enabled bool `json:"enabled"`
			} `json:"hibernation"`
		} `json:"spec"`
	}
	return json.Unmarshal(cluster.Spec.Shoot.Raw, &shoot) == nil && shoot.Spec.Hibernation.Enabled
}

// IsHibernating goes by the spec, and so includes a Shoot whose API server is only about to go.
func IsHibernating(shoot *gardencorev1beta1.Shoot) bool {
	return shoot.Spec.Hibernation != nil && ptr.Deref(shoot.Spec.Hibernation.Enabled, false)
}

// RunChecks implements guard.Cluster.
func (c Cluster) RunChecks(ctx context.Context, subject health.Subject, checks []health.Check, now time.Time) []health.Result {
	namespace := subject.Object.GetNamespace()
	cluster := sync.OnceValues(func() (*extensionsv1alpha1.Cluster, error) {
		if namespace == "" {
			return nil, nil
		}
		return Get[extensionsv1alpha1.Cluster](ctx, c.Reader, "", namespace)
	})
	// The Cluster is read only for a precondition, and a failure to read it fails only those.
	checks = slices.Clone(checks)
	for i, check := range checks {
		if check.Precondition != nil {
			checks[i].Precondition = func(ctx context.Context, subject health.Subject) (holds bool, err error) {
				if subject.Cluster, err = cluster(); err != nil {
					return false, fmt.Errorf("reading the Cluster: %w", err)
				}
				return check.Precondition(ctx, subject)
			}
		}
	}
	return health.Runner{Seed: c.Reader, Shoot: func(ctx context.Context) (client.Reader, error) {
		_, reader, err := c.connect(ctx, namespace)
		return reader, err
	}}.Run(ctx, subject, checks, now)
}
