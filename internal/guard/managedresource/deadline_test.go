package managedresource

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// slowCluster takes a while to read a namespace and its Cluster.
type slowCluster struct {
	guard.Cluster
	namespace, shoot time.Duration
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

func (c slowCluster) NamespaceLabels(ctx context.Context, _ string) (map[string]string, error) {
	return nil, sleep(ctx, c.namespace)
}

func (c slowCluster) ShootOf(ctx context.Context, _ string) (*gardencorev1beta1.Shoot, error) {
	return nil, sleep(ctx, c.shoot)
}

func TestAProofIsNotDroppedBecauseTheDryRunsUsedUpTheTime(t *testing.T) {
	for name, c := range map[string]struct {
		shoot time.Duration
		want  string
	}{
		"all reads are slow": {time.Second, "deny payload-undecodable, deny unhealthy-rollout, warn object-invalid"},
		// It may say that the Shoot is waking up, and a hold then strands it. A defect is a defect all the same.
		"the Cluster never comes": {time.Hour, "deny payload-undecodable, warn unhealthy-rollout, warn object-invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
				defer cancel()
				r := heldRollout(t)
				adding("a: [")(r)
				r.DryRun = func(*unstructured.Unstructured, bool) error {
					time.Sleep(1500 * time.Millisecond)
					return context.DeadlineExceeded
				}
				env := r.withSecrets()
				env.Cluster = slowCluster{env.Cluster, time.Second, c.shoot}
				guardtest.Expect(t, Kind.Review(env, r.old, r.mr).Judge(ctx), c.want)
			})
		})
	}
}
