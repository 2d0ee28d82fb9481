package managedresource

import (
	"context"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// newPlan takes its memory from the context's lease, which a review in the server has.
func newPlan(ctx context.Context, env *guard.Env, old, mr *resourcesv1alpha1.ManagedResource) *plan.Plan {
	target, err := env.Cluster.Target(ctx, mr)
	if err != nil {
		target = plan.Unreachable(err)
	}
	lease := load.LeaseOf(ctx)
	if lease == nil {
		lease = load.Alone()
	}
	reader := newReader(env, mr.Namespace, target, lease)
	reader.StoredSecrets = replacedIn(env, old)
	return plan.New(ctx, reader, old, mr)
}

func newReader(env *guard.Env, namespace string, target plan.Target, lease *load.Lease) *plan.Reader {
	secret := func(ctx context.Context, name string) (*corev1.Secret, error) {
		return env.Cluster.Secret(ctx, namespace, name)
	}
	return plan.NewReader(secret, target, env.Documents, lease)
}
