package managedresource

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
)

// timelyCluster answers for a namespace and its Cluster only until the context ends, and reports each answer.
type timelyCluster struct {
	guard.Cluster
	shootErr error
	answered chan struct{}
}

func (c timelyCluster) answer(ctx context.Context) error {
	err := ctx.Err()
	c.answered <- struct{}{}
	return err
}

func (c timelyCluster) NamespaceLabels(ctx context.Context, _ string) (map[string]string, error) {
	return nil, c.answer(ctx)
}

func (c timelyCluster) ShootOf(ctx context.Context, _ string) (*gardencorev1beta1.Shoot, error) {
	return nil, cmp.Or(c.answer(ctx), c.shootErr)
}

func TestAProofIsNotDroppedBecauseTheDryRunsUsedUpTheTime(t *testing.T) {
	for name, c := range map[string]struct {
		shootErr error
		want     string
	}{
		"both are read first": {nil, "deny payload-undecodable, deny unhealthy-rollout, warn object-invalid"},
		// It may say that the Shoot is waking up, and a hold then strands it. A defect is a defect all the same.
		"the Cluster cannot be read": {errors.New("refused"), "deny payload-undecodable, warn unhealthy-rollout, warn object-invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, endReview := context.WithCancel(t.Context())
			defer endReview()
			r, answered := heldRollout(t), make(chan struct{}, 10)
			adding("a: [")(r)
			r.DryRun = func(*unstructured.Unstructured, bool) error {
				for range 2 {
					select {
					case <-answered:
					case <-time.After(10 * time.Second):
					}
				}
				endReview()
				return context.DeadlineExceeded
			}
			env := r.withSecrets()
			env.Cluster = timelyCluster{env.Cluster, c.shootErr, answered}
			guardtest.Expect(t, Kind.Review(env, r.old, r.mr).Judge(ctx), c.want)
		})
	}
}
