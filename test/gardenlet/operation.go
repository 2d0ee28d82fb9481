package gardenlet

import (
	"context"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Step is one link in the chain of an operation. It is called again at each retry.
type Step func(context.Context, Operation) error

// Operation is one attempt to create, reconcile or delete a Shoot.
type Operation struct {
	// Shoot is as it was when the attempt began.
	Shoot *gardencorev1beta1.Shoot
	// Namespace holds the Shoot's control plane in the seed, and is the name of its Cluster.
	Namespace string
	Seed      client.Client
}

// Deploy writes a ManagedResource for the seed and its Secret, as Gardener's components do. A write of its status in
// between would fail their step. That is retried here, so that a Shoot's lastErrors hold only what a test has caused.
func (o Operation) Deploy(ctx context.Context, name string, documents ...string) error {
	payload := map[string][]byte{"data.yaml": []byte(strings.Join(documents, "---\n"))}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		return managedresources.CreateForSeed(ctx, o.Seed, o.Namespace, name, false, payload)
	})
}

// waitTimeout is how long most of Gardener's components wait for their ManagedResource.
const waitTimeout = 2 * time.Minute

// Wait returns once a ManagedResource is applied and healthy, and fails after two minutes.
func (o Operation) Wait(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	return managedresources.WaitUntilHealthy(ctx, o.Seed, o.Namespace, name)
}
