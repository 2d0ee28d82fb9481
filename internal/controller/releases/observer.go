package releases

import (
	"context"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/releases"
)

// lookTimeout is how long one slow cluster can keep the verdicts on all others waiting.
const lookTimeout = 3 * time.Second

// observer implements releases.Observer for one round. It takes the objects from the cache.
type observer struct {
	env      *guard.Env
	cache    client.Reader
	limiter  load.Limiter
	complete map[*guard.Kind]bool
	panics   *panics
}

func kindOf(id v1alpha1.ReleaseID) *guard.Kind {
	return registry.Guarded[slices.IndexFunc(registry.Guarded, func(kind *guard.Kind) bool { return kind.HasRelease(id) })]
}

func (o observer) Knows(id v1alpha1.ReleaseID) bool { return o.complete[kindOf(id)] }

// Observe runs in goroutines that the round's own recovery does not cover. After a panic it has seen nothing, as after a
// read that has failed, and is asked again.
func (o observer) Observe(ctx context.Context, questions []releases.Question) []releases.Observation {
	seen := make([]releases.Observation, len(questions))
	o.panics.survive(func() { copy(seen, o.observe(ctx, questions)) })
	return seen
}

func (o observer) observe(ctx context.Context, questions []releases.Question) []releases.Observation {
	kind := kindOf(questions[0].ID)
	obj := kind.New()
	namespace, name, _ := strings.Cut(questions[0].Object, "/")
	if ctx.Err() != nil || o.cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj, client.UnsafeDisableDeepCopy) != nil {
		return nil // If it is deleted, an event says so.
	}
	env := *o.env
	env.Cluster = limited{env.Cluster, o.limiter}
	return kind.Observe(ctx, &env, obj, questions)
}

// limited is a cluster whose checks run one at a time while the load is high.
type limited struct {
	guard.Cluster
	limiter load.Limiter
}

func (c limited) RunChecks(ctx context.Context, subject health.Subject, checks []health.Check, now time.Time) []health.Result {
	defer c.limiter.Acquire(ctx)()
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	return c.Cluster.RunChecks(ctx, subject, checks, now)
}

// decodedOnce is a cluster that decodes each namespace's Shoot once, for its dozens of ManagedResources.
type decodedOnce struct {
	guard.Cluster
	shoots parallel.Memo[string, *gardencorev1beta1.Shoot]
}

func (c *decodedOnce) ShootOf(ctx context.Context, namespace string) (*gardencorev1beta1.Shoot, error) {
	return c.shoots.Get(namespace, func() (*gardencorev1beta1.Shoot, error) { return c.Cluster.ShootOf(ctx, namespace) })
}
